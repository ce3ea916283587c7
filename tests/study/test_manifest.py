import asyncio
import csv
import io
from contextlib import closing

import pytest

from ringscan.study.manifest import manifest
from ringscan_api.documents import Scan
from ringscan_api.records.database import Database
from ringscan_api.records.index import ScanIndex
from ringscan_storage.cell_text import as_text


@pytest.mark.parametrize(
    "text",
    [
        "=1+1",
        "+1",
        "-1",
        "@SUM(A1)",
        "\t=1",
        "\uff1d1",
        "007",
        "1e5",
        "3-4",
        "1.10",
        "12:30",
        "MAR1",
        "1-Sep",
        "true",
        "#N/A",
        "'quoted",
        "1234567890123456",
    ],
)
def test_what_a_spreadsheet_would_run_or_rewrite_is_marked_as_text(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize(
    "text", ["P001", "1", "120", "centre", "marker", "may", "Zoë", "a=b", "2B"]
)
def test_other_text_is_left_alone(text):
    assert as_text(text) == text


def test_each_label_stays_in_its_own_cell(study):
    document = study.query("SELECT document FROM scans")[0][0]
    scan = Scan.model_validate_json(document)
    assert manifest([scan]).startswith(b'"id"')
    labels = {"subject": 'Zoë, "a";=1', "visit": "=2", "position": "007"}
    content = manifest([scan.model_copy(update={"plan": scan.plan.model_copy(update=labels)})])
    assert content.startswith(b"\xef\xbb\xbf")
    (row,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert [row[name] for name in labels] == ['Zoë, "a";=1', "'=2", "'007"]
    assert (row["frames"], row["simulated"], row["verdict"]) == ("2", "true", "")
    assert float(row["exposure_ratio"]) == scan.exposure.worst_ratio
    assert int(row["unmeasured_pulses"]) == scan.exposure.unmeasured_pulses


def test_alignment_bursts_are_in_no_list(study):
    async def listed():
        with closing(Database(study.data)) as database:
            index = ScanIndex(database, study.data)
            scan = await index.get(study.other.stem)
            plan = scan.plan.model_copy(update={"purpose": "alignment"})
            index.put(scan.model_copy(update={"plan": plan}))
            assert (await index.get(scan.id)).plan.purpose == "alignment"
            return await index.page(10), await index.subjects(10, None, None)

    scans, subjects = asyncio.run(listed())
    assert {scan.id for scan in scans.items} == {study.first.stem, study.second.stem}
    assert [subject.subject for subject in subjects.items] == ["P001"]
