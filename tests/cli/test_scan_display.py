"""What the terminal says as a scan ends."""

import pytest

from ringscan.cli.bring_up.align_burst import _news
from ringscan.cli.operate.scan_display import ScanDisplay
from ringscan_api.documents import Scan
from ringscan_api.examples import EXAMPLES


@pytest.mark.parametrize("due", [False, True])
def test_a_test_pulse_after_the_light_is_announced(capsys, due):
    scan = Scan.model_validate(EXAMPLES["Scan"] | {"phase": "saving", "test_pulse_due": due})

    ScanDisplay().show(scan)

    assert ("Keep goggles on" in capsys.readouterr().err) == due
    assert ("Keep goggles on" in _news(scan)) == due
