import re

import pytest

from ringscan_acquisition.rig_file import offered_protocols
from tests.rig_file.example import EXAMPLE, MANUAL, added

SITES = re.search(r"```toml\n(\[\[protocols]].*?)```", MANUAL, re.DOTALL)[1]
MINE = '[[protocols]]\nname = "Mine"\nkind = "volume"\n'


def offered(rig):
    return {protocol.name: protocol.plan_fields() for protocol in offered_protocols(rig)}


def test_a_sites_protocols_follow_the_built_in_ones_or_take_their_place(load):
    own = '[[protocols]]\nname = "elastography"\nkind = "Timelapse"\nz_mm = 20\n'
    volume = {"kind": "volume", "duration_s": 13, "z_start_mm": 0, "z_end_mm": 40}
    assert offered(load(EXAMPLE + SITES + own)) == {
        "Two-colour scan": volume | {"wavelengths_nm": [1064, 755]},
        "One colour": volume | {"wavelengths_nm": [1064]},
        "elastography": {
            "kind": "timelapse",
            "wavelengths_nm": [1064],
            "duration_s": 20,
            "z_mm": 20,
        },
        "Short, two positions": volume | {"wavelengths_nm": [1064, 755], "duration_s": 8},
    }


def test_a_built_in_protocol_that_the_rig_cannot_run_is_not_offered(load):
    assert list(offered(load(added("stage", "max_z_mm = 30")))) == ["Elastography"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("wavelengths_nm = [532]", "protocols[0]: This rig has no 532 nm laser."),
        ("z_end_mm = 90", "protocols[0]: z_end_mm is 90 mm, outside the stage's travel."),
        ("gain_db = 99", "protocols[0]: gain_db is 99"),
        ("duration_s = 61", "protocols[0]: duration_s: it should be less than or equal to 60"),
        ("z_mm = 3", "protocols[0]: a volume has no z_mm"),
        ("z_end_mm = 0", "protocols[0]: z_start_mm equals z_end_mm"),
        ("duration = 3", "protocols[0].duration: there is no such key; did you mean duration_s?"),
        ('positions = ["a", "a"]', "names a position twice"),
        ('positions = ["a\\nb"]', "protocols[0].positions[0]: it must be one line of text"),
        (MINE.replace("Mine", "MINE"), "protocols[1].name is 'mine'"),
    ],
)
def test_a_wrong_protocol_is_refused_with_the_file(refusal, lines, cause):
    assert cause in refusal(f"{EXAMPLE}{MINE}{lines}\n")
