"""The instrument and its workers die together, so only the units' memory is left."""

from ringscan_acquisition.phases import Phase
from ringscan_storage.reader import read_skin_pulses
from ringscan_storage.verify import verify_scan
from tests.judge import assert_at_rest, assert_true_to_the_bench
from tests.virtual_rig import SHORT


def crash_and_restart(rig):
    path = rig.scan.path
    rig.kill()
    rig.kill_workers()
    rig.sleep(0.3)
    rig.boot("The instrument process ended unexpectedly.")
    assert_at_rest(rig.bench)
    assert not verify_scan(path).problems
    return assert_true_to_the_bench(path, rig.bench, pulses=rig.bench.pulses)


def test_labelled_frames_are_downloaded_at_the_next_start_once_the_rig_is_safe(make_rig):
    rig = make_rig(frames_outlive_host=True).boot()
    rig.begin(duration_s=4, z_end_mm=12)
    rig.until_pulses(30)
    scan = crash_and_restart(rig)

    assert scan.attributes["outcome"] == "interrupted"
    assert 25 <= scan.frames <= 30 < len(rig.bench.triggers) < 120
    stops = [time_s for time_s, line in rig.bench.received("daq_0") if line == b"stop\n"]
    assert stops[-1] > rig.bench.triggers[-1].time_s
    assert "would have gone unseen" in scan.attributes["warnings"][0]
    assert len(list(scan.path.glob("on_board/daq_1/*.daq"))) == 128  # With the unlabelled frames.


def test_a_crash_in_the_download_still_gives_the_completed_scan(make_rig):
    rig = make_rig(frames_outlive_host=True, download_mb_s=1).boot()
    rig.begin(**SHORT)
    rig.until(lambda: rig.scan.downloaded)
    assert rig.scan.phase is Phase.SAVING
    scan = crash_and_restart(rig)
    assert (scan.attributes["outcome"], scan.frames) == ("completed", 45)
    assert len(read_skin_pulses(scan.path)) == 45
    assert not (scan.path / "on_board").exists()


def test_frames_that_a_unit_has_forgotten_are_reported_lost(make_rig):
    rig = make_rig().boot()
    rig.begin(**SHORT)
    rig.until_pulses(20)
    scan = crash_and_restart(rig)
    assert (scan.attributes["outcome"], scan.frames) == ("interrupted", 0)
    assert "could not be downloaded" in scan.attributes["reason"]
    assert rig.order("reset") is None
