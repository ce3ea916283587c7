"""Sensors that lie, and sound ones that must not be taken for liars."""

from dataclasses import replace

import numpy as np
import pytest

from ringscan_acquisition.assemble.burst import Burst
from ringscan_acquisition.assemble.energies import LaserEnergies
from ringscan_acquisition.assemble.loudness import LouderThanMetered, LoudnessCheck, loudness
from ringscan_acquisition.assemble.repeats import Repeats
from ringscan_acquisition.control.water import Water
from ringscan_acquisition.phases import Phase
from ringscan_acquisition.schedule import Schedule
from ringscan_acquisition.wiring import make_drivers
from ringscan_drivers.devices.energymax import EnergyMaxMeter
from ringscan_simulators.arrangements import ARRANGEMENTS
from ringscan_storage.layout import FrameLabels
from ringscan_storage.reader import read_skin_pulses
from tests.judge import assert_true_to_the_bench, skin_ratio
from tests.sonixdaq.bridge import SonixDaqRig
from tests.virtual_rig import SHORT, VirtualRig

HEARING = {"samples": 400, "units": 1, "channels_per_unit": 8}
"""A bench whose recording is long enough to hear the breast."""


@pytest.mark.parametrize("laser", [("nd_yag", "meter_1064"), ("alexandrite", "meter_755")])
@pytest.mark.parametrize("when", ["standby", "ready", 100, 300])
def test_a_frozen_meter_and_a_tripled_energy_leave_the_skin_under_its_limit(rig, laser, when):
    def strike(**timing):
        rig.bench.inject("meter_frozen", device=laser[1], **timing)
        rig.bench.inject("energy_high", device=laser[0], value=3, **timing)

    if when == "standby":
        rig.go_to("ready")  # So that the meter has a reading to repeat.
        rig.order("abort")
        rig.until_phase(Phase.DONE)
        strike()
    rig.prepare()
    if rig.until_phase(Phase.READY).phase is Phase.READY:
        strike(after_pulses=0 if when == "ready" else when)
        rig.order("start")
    scan = rig.until_phase(Phase.DONE)

    assert (scan.outcome, rig.status.fault.device) == ("failed", laser[1])
    assert "is stuck" in scan.reason
    assert skin_ratio(rig.bench) < 0.75
    assert bool(rig.bench.pulses) == (when != "standby")
    assert_true_to_the_bench(scan.path, rig.bench, pulses=rig.bench.pulses)
    assert (scan.exposure.unmeasured_pulses >= 5) == (when != "standby")


@pytest.mark.parametrize("scatter_in_steps", [1, 2, 5, 25])
def test_a_sound_meter_that_rounds_is_never_taken_for_frozen(scatter_in_steps):
    """A laser steady to 0.1 %, on a meter with four digits, scatters by one step at the least."""
    scans = np.random.default_rng(0).normal(1000, scatter_in_steps, (200, 260)).round()
    for readings in scans.tolist():
        repeats = Repeats()
        for reading in readings:
            repeats.add(reading)
        assert not repeats.frozen


@pytest.mark.parametrize("scatter_in_steps", [1, 2, 5, 25])
def test_a_sound_meter_is_suspected_in_about_one_scan_in_a_hundred(rig, scatter_in_steps):
    schedule = Schedule.of(rig.rig.lasers, [1064], 13)
    suspected = 0
    for readings in np.random.default_rng(0).normal(1000, scatter_in_steps, (200, 260)).round():
        energies, ever = LaserEnergies(0, Burst(schedule), any_energy=True), False
        for pulse, reading in enumerate(readings.tolist()):
            energies.readings[pulse] = reading
            energies._repeats.add(reading)
            ever |= energies.unlikely_run
        suspected += ever
    assert suspected <= 4


@pytest.fixture
def meters_miss_a_rise(monkeypatch):
    read_pulses = EnergyMaxMeter.read_pulses

    def blind_to_the_rise(meter, timeout_s):
        return [
            replace(one, energy_mj=one.energy_mj / 3) if one.energy_mj > 3 else one
            for one in read_pulses(meter, timeout_s)
        ]

    monkeypatch.setattr(EnergyMaxMeter, "read_pulses", blind_to_the_rise)


def test_frames_recorded_on_board_are_checked_once_they_are_home(
    tmp_path, stand_in, meters_miss_a_rise
):
    with SonixDaqRig(tmp_path, stand_in, **HEARING).boot() as rig:
        rig.bench.inject("energy_high", value=3, after_pulses=15)

        scan = rig.take(duration_s=1, z_end_mm=3)

        assert (scan.outcome, rig.status.fault.device) == ("failed", "meter_1064")
        assert assert_true_to_the_bench(scan.path, rig.bench).frames == 15


def test_a_meter_that_misses_a_rise_is_caught_by_the_sound(make_rig, meters_miss_a_rise):
    rig = make_rig(**HEARING)
    rig.bench.inject("energy_high", value=3, after_pulses=90)

    scan = rig.take()

    assert (scan.outcome, rig.status.fault.device) == ("failed", "meter_1064")
    assert "suddenly grew" in scan.reason
    assert len(rig.bench.pulses) <= 105
    assert assert_true_to_the_bench(scan.path, rig.bench, pulses=rig.bench.pulses).frames >= 88
    assert max(one.fluence_mj_cm2 for one in read_skin_pulses(scan.path)) > 45
    dark_s, before = rig.now_s, len(rig.bench.pulses)
    rig.bench.clear_faults()
    assert rig.order("reset") is None
    assert rig.take(**SHORT).outcome == "completed"
    assert rig.bench.pulses[before].time_s > dark_s + 19


@pytest.mark.parametrize("last_pulses", [1, 2])
def test_a_freeze_and_a_tripled_energy_in_the_very_last_pulses_fail_the_scan(make_rig, last_pulses):
    rig = make_rig(**HEARING)
    rig.bench.inject("meter_frozen", after_pulses=20 - last_pulses)
    rig.bench.inject("energy_high", value=3, after_pulses=20 - last_pulses)

    scan = rig.take("timelapse", duration_s=1)

    assert (scan.outcome, rig.status.fault.device) == ("failed", "meter_1064")
    assert assert_true_to_the_bench(scan.path, rig.bench).frames == 19 - last_pulses
    assert scan.exposure.unmeasured_pulses == last_pulses + 1


def test_a_freeze_alone_is_found_within_the_last_five_pulses(rig):
    rig.bench.inject("meter_frozen", after_pulses=95)

    scan = rig.take("timelapse", duration_s=5)

    assert "meter_1064 is stuck" in scan.reason
    assert assert_true_to_the_bench(scan.path, rig.bench).frames == 94


@pytest.mark.parametrize("duration_s", [1.5, 5])
def test_a_breast_that_moves_and_bad_channels_raise_no_alarm(make_rig, duration_s):
    rig = make_rig(**HEARING)
    rig.bench.inject("patient_moves", value=10, after_pulses=15)
    rig.bench.inject("noisy_channels", value=3, after_pulses=25)

    assert rig.take(duration_s=duration_s).outcome == "completed"


def heard(rig, levels, frame=None):
    """The pulses that are stored, of a default sweep with these levels of sound."""
    stored = []
    check = LoudnessCheck(rig, lambda _, labels: stored.append(labels.pulse_index))
    for n, level in enumerate(levels):
        check.add(
            frame, FrameLabels(n, n / 20, 1064, n * 0.154, 0.03, 1600, 20), level * np.ones(32)
        )
    check.end()
    return stored


@pytest.mark.parametrize(
    "levels",
    [
        1 + 50 * np.exp(-0.5 * ((np.arange(260) * 0.154 - 20) / 1.0) ** 2),
        np.where(np.arange(260) % 50 == 49, 8.0, 1.0),
        np.where(np.arange(260) % 50 >= 48, 8.0, 1.0),
        np.where(np.arange(260) > 100, 0.1, 1.0),
    ],
    ids=["a thin, dark plane", "a spike of interference", "two spikes", "the nipple's end"],
)
def test_what_tissue_and_interference_do_to_the_sound_loses_no_frame(rig, levels):
    assert heard(rig.rig, levels) == list(range(260))


def test_real_signals_show_a_tripled_pulse_even_where_they_clip(rig, shared_data):
    signals = np.load(shared_data / "pa_mouse_arc256" / "frame.npz")["signals"].astype(float)
    signals -= np.median(signals, axis=1, keepdims=True)
    signals *= 1500 / np.abs(signals[:, 100:]).max()
    signals[:, :100] = 0
    dice = np.random.default_rng(0)

    def sound(gain):
        noisy = gain * dice.normal(1, 0.02) * signals + dice.normal(0, 20, signals.shape)
        return loudness([noisy.clip(-2048, 2047).astype(np.int16)])

    assert len(heard(rig.rig, [sound(1) for _ in range(12)])) == 12
    with pytest.raises(LouderThanMetered):
        heard(rig.rig, [sound(gain) for gain in (1, 1, 1, 3, 3, 3)])


@pytest.mark.parametrize("phase", ["standby", "acquiring"])
@pytest.mark.parametrize("shown_c", [-5, 0, 150])
def test_a_temperature_that_water_cannot_have_is_a_broken_sensor(rig, phase, shown_c):
    rig.go_to(phase)
    rig.bench.inject("thermometer_wrong", value=shown_c)
    rig.sleep(1)

    assert "thermometer is broken" in rig.status.fault.cause
    assert (rig.status.water_temperature_c, rig.bench.emitting) == (None, False)
    assert rig.order("reset").kind == "cause-remains"


def test_no_patient_is_scanned_on_a_thermometer_that_is_stuck(rig):
    rig.bench.inject("thermometer_frozen")
    rig.bench.inject("water_hot", value=45)
    rig.sleep(6)

    scan = rig.take(**SHORT)

    assert (scan.outcome, rig.bench.pulses) == ("failed", [])
    assert "thermometer is stuck" in scan.reason
    assert rig.order("reset").kind == "cause-remains"


def test_a_coarse_thermometer_may_rest_for_an_hour(rig):
    class Coarse:
        resolution_c = 0.1

    water = Water(rig.rig, 0, Coarse())
    for second in range(3600):
        water.hear(35.0, second)

    assert (water.temperature_c(3600), water.alive(3600)) == (35.0, True)


@pytest.mark.parametrize(("bits", "resolution_c"), [(16, 0.0076), (12, 0.122)])
def test_an_analog_thermometer_is_as_fine_as_its_board_says(tmp_path, bits, resolution_c):
    with VirtualRig(tmp_path, devices=ARRANGEMENTS["ni_counters"]) as rig:
        rig.bench.wired["thermometer"].bits = bits
        thermometer = make_drivers(rig.rig, rig.cables.open_link, rig.runtime).thermometer

        thermometer.connect()

    assert thermometer.resolution_c == pytest.approx(resolution_c, rel=0.01)
