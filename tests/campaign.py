"""One seeded run of the fault campaign: a random rig, plan, mishap and moment, then the rules."""

import random
from contextlib import suppress
from dataclasses import dataclass

from ringscan_acquisition.messages import RigCommand, ScanCommand
from ringscan_acquisition.phases import Outcome, Phase
from ringscan_acquisition.plan_check import estimate_plan
from ringscan_acquisition.refusal import Refused
from ringscan_simulators.arrangements import ARRANGEMENTS
from ringscan_simulators.faults import FAULTS
from ringscan_simulators.settings import UNKNOWNS
from ringscan_storage.reader import read_attributes
from ringscan_storage.verify import verify_scan
from tests.judge import assert_at_rest, assert_true_to_the_bench, skin_ratio
from tests.sonixdaq.bridge import SonixDaqRig
from tests.virtual_rig import VirtualRig, plan

STOP_S = 0.15
HARMLESS = ("dead_channels", "noisy_channels", "clipped_channels", "patient_moves")
"""They spoil the picture, which is for the scan checks to find."""
BENCH_FAULTS = [name for name in FAULTS if name not in (*HARMLESS, "meter_slow")]
"""Slow meters are added to other faults instead, since they take away the evidence of timing."""
MISHAPS = ["fault"] * 12 + ["abort", "abort", "stop", "stop", "kill", "freeze", "api_lost", "none"]
ON_BOARD_EVERY = 11
"""One run in this many records on SonixDAQs, which are real processes and so cost more."""
TEST_PULSE_EVERY = 13
"""One run in this many ends on equal readings, and is struck amid the test pulses that follow."""


@dataclass(frozen=True)
class Run:
    arrangement: str
    mishap: str
    phase: str
    outcome: str
    worst_ratio: float
    stop_s: float | None
    """From a stop or an abort to the last pulse that left a laser, if it came amid light."""


def run_campaign_seed(seed, folder, stand_in=None):
    """Raises AssertionError, with the seed and the mishap, if a rule is broken. `stand_in` is the
    folder of the compiled SonixDAQ library. Without it, every run streams."""
    dice = random.Random(seed)
    arrangement = list(ARRANGEMENTS)[seed % len(ARRANGEMENTS)]
    settings = _random_bench(dice) | {"devices": ARRANGEMENTS[arrangement], "seed": seed}
    if stand_in and seed % ON_BOARD_EVERY == 0:
        arrangement += " + sonixdaq"
        rig = SonixDaqRig(folder, stand_in, **settings | {"units": min(settings["units"], 2)})
    else:
        rig = VirtualRig(folder, **settings)
    with rig.boot():
        kind, fields = _possible_plan(dice, rig)
        mishap = dice.choice(MISHAPS)
        fault = _random_fault(dice, rig) if mishap == "fault" else None
        try:
            return Run(arrangement, *_run(rig, dice, kind, fields, mishap, fault))
        except AssertionError as error:
            error.add_note(f"Seed {seed}, {arrangement}: {kind} {fields}, {fault or mishap}")
            error.add_note(f"{rig.scan and (rig.scan.reason, rig.scan.warnings)}")
            raise


def _purpose(rig):
    return "phantom" if rig.status.needed_for_patients else "patient"


def _possible_plan(dice, rig):
    while True:
        kind, fields = _random_plan(dice)
        fields["purpose"] = _purpose(rig)
        with suppress(Refused):  # It is too fast for this stage.
            estimate_plan(rig.rig, plan(kind, **fields))
            return kind, fields


def _random_bench(dice):
    settings = {
        name: dice.choice(values) for name, values in UNKNOWNS.items() if dice.random() < 0.3
    }
    # Up to 22 mJ/cm² at 1064 nm, and 5.7 at 755 nm, one pulse at four times its energy is in limit.
    return settings | {
        "fluence_1064_mj_cm2": dice.uniform(10, 22),
        "fluence_755_mj_cm2": dice.uniform(3, 5.7),
        "units": dice.choice([1, 2, 4, 4]),
    }


def _random_plan(dice):
    duration_s = round(
        dice.choice([0.3, 1, 1, 1, 2, 2, 13 if dice.random() < 0.2 else 3])
        * dice.uniform(0.8, 1.1),
        2,
    )
    fields = {
        "duration_s": duration_s,
        "wavelengths_nm": dice.choice([[1064, 755]] * 2 + [[1064], [755]]),
    }
    if dice.random() < 0.3:
        return "timelapse", fields | {"z_mm": dice.uniform(0, 40)}
    span_mm = min(duration_s * dice.uniform(0.5, 25), 40)
    low_mm = dice.uniform(0, 40 - span_mm)
    start_mm, end_mm = dice.choice([(low_mm, low_mm + span_mm), (low_mm + span_mm, low_mm)])
    return "volume", fields | {"z_start_mm": start_mm, "z_end_mm": end_mm}


def _random_fault(dice, rig):
    name = dice.choice([name for name in BENCH_FAULTS if rig.bench.fitting_devices(name)])
    values = {
        "energy_high": dice.uniform(1.05, 4),
        "energy_low": dice.uniform(0, 0.95),
        "late_reply": dice.uniform(0.05, 1.5),
    }
    device = dice.choice(rig.bench.fitting_devices(name))
    return {"name": name, "device": device, "value": values.get(name)}


def _run(rig, dice, kind, fields, mishap, fault):
    bench = rig.bench
    assert rig.prepare(kind, **fields) is None
    if bench.settings.seed % TEST_PULSE_EVERY == 0:
        _play_until_the_test_pulse(rig, dice)
    else:
        _play_until_the_moment(rig, dice, fields["duration_s"])
    phase, struck_s = rig.scan.phase, rig.now_s
    path, planned = rig.scan.path, rig.scan.frames_planned
    stored, was_emitting = rig.scan.frames, bench.emitting
    _strike(rig, dice, mishap, fault, fields["duration_s"])
    if rig.scan and rig.scan.phase is not Phase.DONE:
        if rig.until_phase(Phase.READY).phase is Phase.READY:
            rig.order("start")
        rig.until_phase(Phase.DONE)

    stuck_open = bool(fault) and fault["name"] == "shutter_stuck_open"
    _let_it_settle(rig, fields["duration_s"], shutter_can_close=not stuck_open)
    assert not bench.emitting or _cannot_be_stopped(fault), "light goes on"
    assert skin_ratio(bench) <= 1
    assert "internal error" not in str(rig.snapshot)
    stop_s = None
    if mishap == "abort" and phase is Phase.SAVING:  # It keeps saving, which may take a test pulse.
        assert bench.pulses[-1].time_s <= struck_s
    elif mishap in ("abort", "stop", "api_lost"):
        late_s = max(laser.last_light_s for laser in bench.lasers) - struck_s
        assert late_s <= STOP_S
        stop_s = max(late_s, 0) if was_emitting else None
    if not (fault and fault["name"] in ("stray_pulses", "swapped_cables")):
        assert len(bench.pulses) <= planned
    outcome = "never created"
    if any(rig.data_dir.glob("*.zarr")):
        scan = assert_true_to_the_bench(path, bench, pulses=bench.pulses)
        assert scan.frames >= stored, "a stored frame was lost"
        assert not verify_scan(path).problems
        outcome = read_attributes(path)["outcome"]
        assert not rig.scan or rig.scan.outcome == outcome
    if mishap == "none" and bench.settings.shutter_toggle_ends_opening:
        assert outcome == Outcome.COMPLETED

    return fault["name"] if fault else mishap, phase, outcome, _recover(rig), stop_s


def _play_until_the_moment(rig, dice, duration_s):
    """Weighted towards light, and towards the edges of the burst, where the races are."""
    moment = dice.choice(["preparing", "ready", "countdown", "first", "lit", "lit", "lit", "last"])
    if moment == "preparing":
        return rig.sleep(dice.uniform(0, 3))
    assert rig.until_phase(Phase.READY).phase is Phase.READY, rig.scan.reason
    if moment == "ready":
        return rig.sleep(dice.uniform(0, 0.5))
    assert rig.order("start") is None
    if moment == "countdown":
        return rig.sleep(dice.uniform(0, 2))
    if moment == "first":
        return rig.sleep(dice.uniform(2, 2.75))
    rig.until_pulses(1)
    offset_s = (
        dice.uniform(0, duration_s) if moment == "lit" else duration_s + dice.uniform(-0.2, 0.15)
    )
    return rig.sleep(offset_s)


def _play_until_the_test_pulse(rig, dice):
    assert rig.until_phase(Phase.READY).phase is Phase.READY, rig.scan.reason
    assert rig.order("start") is None
    rig.until_pulses(rig.scan.frames_planned - 3)
    usual = rig.bench.settings
    for laser in rig.bench.lasers:
        laser.settings = usual.model_copy(update={"energy_jitter": 0})
    rig.until_phase(Phase.SAVING)
    for laser in rig.bench.lasers:
        laser.settings = usual
    rig.sleep(dice.uniform(0, 0.9))


def _strike(rig, dice, mishap, fault, duration_s):
    if dice.random() < 0.2:
        rig.runtime.step_wall_clock(dice.uniform(-86_400, 86_400))
    match mishap:
        case "fault":
            rig.bench.inject(**fault)
            if fault["name"] == "meter_frozen" and dice.random() < 0.5:
                laser = "nd_yag" if fault["device"] == "meter_1064" else "alexandrite"
                rig.bench.inject("energy_high", device=laser, value=3)
            if dice.random() < (0.7 if fault["name"] == "swapped_cables" else 0.1):
                for meter in rig.bench.fitting_devices("meter_slow"):
                    rig.bench.inject("meter_slow", device=meter, value=dice.uniform(0, 0.03))
        case "abort":
            rig.post(ScanCommand(action="abort", scan_id=rig.scan.id, operator="ada"))
            rig.until_phase(Phase.SAVING)
        case "stop":
            rig.post(RigCommand(action="stop", operator="ada"))
            rig.until_phase(Phase.SAVING)
        case "api_lost":
            rig.sequencer.lose_api()
            rig.until(lambda: rig.exited)
            # Otherwise only its timer can close it, and the log says that it is not confirmed.
            assert not (rig.bench.shutter_open and rig.bench.settings.shutter_toggle_ends_opening)
            rig.kill()
            rig.boot()
        case "kill":
            rig.kill()
            rig.sleep(dice.choice([0.1, duration_s + 3]))
            rig.boot()
        case "freeze":
            rig.runtime.freeze("instrument")
            rig.sleep(dice.uniform(0.05, 1.9))
            rig.runtime.thaw("instrument")


def _let_it_settle(rig, duration_s, *, shutter_can_close):
    """A shutter or a stage that cannot be reached ends by its own timer, or at its own target."""
    bench, deadline_s = rig.bench, rig.now_s + duration_s + 3
    rig.sleep(0.6)  # Pulses behind the closed shutter count as stray from 0.3 s after a burst.
    while (bench.shutter_open and shutter_can_close) or bench.stage_moving:
        assert rig.now_s < deadline_s, "the shutter stays open, or the stage keeps moving"
        rig.sleep(0.1)


def _cannot_be_stopped(fault):
    """The burst then ends by its count, behind the closed shutter."""
    return bool(fault) and fault["device"] == "pulse_generator"


def _recover(rig):
    """With the cause gone, nothing resumes, and a reset and a new scan work with no restart."""
    bench = rig.bench
    before = len(bench.pulses)
    bench.clear_faults()
    rig.sleep(0.5)
    for _ in range(2):
        # A fault that had not yet shown may show now, as after a power cut between scans.
        rig.until(lambda: not bench.shutter_open)
        assert rig.order("reset") is None
        assert len(bench.pulses) == before, "light resumed by itself"
        first_trigger = len(bench.triggers)
        scan = rig.take(duration_s=0.2, z_end_mm=1, purpose=_purpose(rig))
        if scan.outcome is Outcome.COMPLETED or len(bench.pulses) > before:
            break
    assert scan.outcome is Outcome.COMPLETED
    assert_true_to_the_bench(scan.path, bench, first_trigger, bench.pulses[before:])
    assert_at_rest(bench)
    assert skin_ratio(bench) <= 1
    return skin_ratio(bench)
