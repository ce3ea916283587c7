"""`ringscan scan` and `ringscan timelapse`, judged by the bench."""

import json

import pytest

from tests.api.processes import command, until
from tests.api.support import assert_dark, pulses

pytestmark = pytest.mark.realtime

WHO = ("--subject", "P002", "--side", "Right")
TIMELAPSE = ("timelapse", *WHO, "--z-mm", 0)


def test_a_scan_waits_for_enter_and_then_prints_one_document(service):
    before = len(pulses(service.bench))
    options = ("--duration-s", 0.5, "--z-end-mm", 1.5, "--visit", 2, "--json")
    with command(service.home, "scan", *WHO, *options) as scan:
        scan.wait_for("Press Enter")
        assert service.client.snapshot().scan.phase == "ready"
        scan.type("\n")
        assert scan.finish() == 0
    done = json.loads(scan.stdout)
    assert (done["outcome"], done["plan"]["side"], done["plan"]["visit"]) == (
        "completed",
        "right",
        "2",
    )
    assert done["frames"] == len(pulses(service.bench)) - before == 15
    assert "Laser emission in" in scan.stderr
    assert done["verdict"] == "good"


def test_the_end_of_input_is_not_a_yes(service):
    before = len(pulses(service.bench))
    with command(service.home, *TIMELAPSE) as scan:
        scan.process.stdin.close()
        assert scan.finish() == 1
    assert "aborted" in scan.stdout
    assert len(pulses(service.bench)) == before


@pytest.mark.parametrize("moment", ["Preparing", "Laser emission in", "LASERS ON"])
def test_ctrl_c_aborts_and_leaves_the_rig_dark(service, moment):
    before = len(pulses(service.bench))
    with command(service.home, *TIMELAPSE, "--yes", "--json") as scan:
        scan.wait_for(moment)
        if moment == "LASERS ON":
            until(lambda: service.client.snapshot().scan.frames)
        scan.press_ctrl_c()
        scan.press_ctrl_c()
        assert scan.finish() == 1
    assert_dark(service.bench)
    done, fired = json.loads(scan.stdout), len(pulses(service.bench)) - before
    assert (done["outcome"], service.client.rig().state) == ("aborted", "standby")
    assert bool(fired) == bool(done["frames"]) == (moment == "LASERS ON")


def test_bad_input_and_a_refusal_have_their_own_exit_statuses(service):
    with (
        command(service.home, "scan", "--subject", "P002") as no_side,
        command(service.home, *TIMELAPSE, "--duration-s", "nan") as not_a_number,
        command(service.home, *TIMELAPSE, "--wavelength-nm", 532, "--json") as no_such_laser,
    ):
        assert (no_side.finish(), not_a_number.finish(), no_such_laser.finish()) == (2, 2, 1)
    assert "side is required" in no_side.stderr
    assert "duration_s" in not_a_number.stderr
    assert json.loads(no_such_laser.stdout)["problem"]["type"].endswith("plan-not-possible")
