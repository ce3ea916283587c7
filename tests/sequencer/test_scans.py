import numpy as np
import pytest
import xarray

from ringscan_acquisition.phases import NEXT, Phase, advance
from ringscan_simulators.settings import UNKNOWNS
from ringscan_simulators.stamps import read_stamps
from ringscan_storage.reader import read_attributes
from tests.judge import assert_at_rest, assert_true_to_the_bench, skin_ratio
from tests.virtual_rig import SHORT


def test_the_default_scan_stores_exactly_the_pulses_that_reached_the_skin(rig):
    scan = rig.take()

    assert (scan.outcome, scan.reason, scan.frames) == ("completed", None, 390)
    assert rig.phases == list(Phase)
    assert_true_to_the_bench(scan.path, rig.bench, pulses=rig.bench.pulses)
    assert_at_rest(rig.bench)
    stored, pulses = xarray.open_zarr(scan.path), rig.bench.pulses
    assert stored.signal.dims == ("frame", "element", "sample")
    assert list(stored.wavelength_nm) == [pulse.wavelength_nm for pulse in pulses]
    assert [int((stored.wavelength_nm == nm).sum()) for nm in (1064, 755)] == [260, 130]
    np.testing.assert_allclose(stored.z_mm, [pulse.z_mm for pulse in pulses], atol=0.05)
    np.testing.assert_allclose(stored.z_mm[[0, -1]], [0, 39.85], atol=0.05)
    np.testing.assert_allclose(
        stored.fluence_mj_cm2, [pulse.fluence_mj_cm2 for pulse in pulses], rtol=6e-4
    )
    assert stored.attrs["exposure"]["worst_ratio"] == pytest.approx(skin_ratio(rig.bench), abs=1e-3)
    assert stored.attrs["exposure"]["unmeasured_pulses"] == 0
    assert stored.attrs["water_temperature_c"] == pytest.approx(35, abs=0.1)
    assert stored.attrs["operator"] == "ada"
    assert "SC10" in stored.attrs["devices"]["shutter"]
    assert rig.bench.early_flashes == 0


def test_the_default_timelapse_stores_400_frames_50_ms_apart(rig):
    scan = rig.take("timelapse")

    assert_true_to_the_bench(scan.path, rig.bench)
    stored = xarray.open_zarr(scan.path)
    assert stored.sizes["frame"] == len(rig.bench.pulses) == 400
    np.testing.assert_allclose(np.diff(stored.time_s), 0.05, atol=1e-6)
    np.testing.assert_allclose(stored.z_mm, 25, atol=0.01)


@pytest.mark.parametrize(
    ("kind", "fields", "frames"),
    [
        ("volume", SHORT | {"wavelengths_nm": [755]}, 15),
        ("volume", SHORT | {"wavelengths_nm": [1064], "duration_s": 1.25}, 25),
        ("volume", {"duration_s": 2.3, "z_start_mm": 30, "z_end_mm": 10}, 69),
        ("volume", {"duration_s": 1}, 30),
        ("timelapse", {"duration_s": 0.05}, 1),
        ("timelapse", {"duration_s": 0.1, "wavelengths_nm": [755, 1064], "z_mm": -5}, 3),
    ],
)
def test_other_plans_fire_and_store_what_they_ask_for(rig, kind, fields, frames):
    scan = rig.take(kind, **fields)

    assert (scan.outcome, scan.frames, len(rig.bench.pulses)) == ("completed", frames, frames)
    assert_true_to_the_bench(scan.path, rig.bench)


@pytest.mark.parametrize(
    ("name", "value"), [(name, value) for name, values in UNKNOWNS.items() for value in values[1:]]
)
def test_two_scans_are_exact_whatever_the_documents_leave_open(make_rig, name, value):
    rig = make_rig(**{name: value})
    for before in (0, 45):
        scan = rig.take(**SHORT)
        assert (scan.outcome, scan.warnings) == ("completed", ())
        assert len(rig.bench.pulses) == before + 45
        assert_true_to_the_bench(scan.path, rig.bench, before)
        assert_at_rest(rig.bench)


def test_elements_are_stored_in_ring_order_however_the_units_are_wired(make_rig):
    def interleave(document):
        for n, unit in enumerate(document["digitisers"]):
            unit["elements"] = [n, n + 4]

    scan = make_rig(edit_rig=interleave).take(**SHORT)

    _, channels = read_stamps(xarray.open_zarr(scan.path).signal[0].values)
    assert list(channels) == [0, 2, 4, 6, 1, 3, 5, 7]


def test_light_follows_the_countdown_and_nothing_before_it(rig):
    rig.go_to("ready")
    rig.sleep(30)
    assert (rig.bench.pulses, rig.status.light_possible) == ([], False)
    started_s = rig.now_s

    rig.order("start")
    assert rig.status.light_possible
    assert rig.order("start") is None
    rig.until_phase(Phase.DONE)
    assert rig.order("start") is None
    rig.sleep(5)

    assert 2 <= rig.bench.pulses[0].time_s - started_s < 3
    assert len(rig.bench.pulses) == 45
    assert not rig.status.light_possible


def test_start_before_ready_and_a_second_plan_are_refused(rig):
    rig.go_to("preparing")

    assert rig.order("start").kind == "not-ready"
    assert rig.prepare().kind == "busy"
    assert rig.order("shutdown").kind == "busy"
    rig.until_phase(Phase.READY)
    rig.sleep(5)
    assert rig.bench.pulses == []


def test_ready_expires_without_light(rig):
    rig.go_to("ready")
    assert 119 < rig.scan.ready_expires_in_s <= 120

    scan = rig.until_phase(Phase.DONE, 130)

    assert scan.outcome == read_attributes(scan.path)["outcome"] == "aborted"
    assert "expired" in scan.reason
    assert rig.order("start").kind == "not-ready"
    assert (rig.status.state, rig.bench.pulses) == ("standby", [])


def test_lamps_stay_warm_between_scans_until_the_idle_time_out(make_rig):
    rig = make_rig(warmup_s=5, edit_rig=lambda it: it["timing"].update(lamp_idle_s=10))
    rig.take(**SHORT)
    rig.sleep(8)
    assert rig.bench.lamps_flashing
    assert not rig.bench.emitting

    asked_s = rig.now_s
    rig.go_to("ready")
    assert rig.now_s - asked_s < 4
    rig.order("abort")
    rig.sleep(12)

    assert not rig.bench.lamps_flashing
    assert rig.status.lamps == "off"


def test_warmup_and_shutdown_work_the_lamps_alone(rig):
    assert rig.order("warmup") is None
    rig.sleep(1)
    assert (rig.bench.lamps_flashing, rig.status.lamps) == (True, "warm")

    assert rig.order("shutdown") is None
    rig.sleep(0.2)
    assert (rig.bench.lamps_flashing, rig.status.lamps) == (False, "off")
    assert [laser.q_switches for laser in rig.bench.lasers] == [0, 0]


@pytest.mark.parametrize("step_s", [-7200, 7200])
@pytest.mark.parametrize("phase", ["ready", "countdown", "acquiring"])
def test_a_change_of_the_wall_clock_changes_nothing(rig, phase, step_s):
    rig.go_to(phase)
    rig.runtime.step_wall_clock(step_s)
    rig.sleep(0.2)
    rig.order("start")

    assert rig.until_phase(Phase.DONE).outcome == "completed"
    assert_true_to_the_bench(rig.scan.path, rig.bench)


def test_no_phase_leads_back_and_only_saving_leads_to_done():
    order = list(Phase)
    assert all(order.index(to) > order.index(phase) for phase in Phase for to in NEXT[phase])
    assert [phase for phase in Phase if Phase.DONE in NEXT[phase]] == [Phase.SAVING]
    with pytest.raises(ValueError, match="cannot go"):
        advance(Phase.READY, Phase.ACQUIRING)
