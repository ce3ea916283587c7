"""From the countdown to the last pulse. Python starts the burst; the hardware times all of it."""

import math
from functools import partial

from ringscan_acquisition.assemble.assembler import Assembler
from ringscan_acquisition.assemble.heights import Heights
from ringscan_acquisition.control.loop import TICK_S
from ringscan_acquisition.control.station import Station
from ringscan_acquisition.control.worker import wait_for, wait_for_all
from ringscan_acquisition.exposure_report import counted_in_full
from ringscan_acquisition.phases import Phase
from ringscan_acquisition.refusal import Refused
from ringscan_acquisition.scan.conditions import require_water
from ringscan_acquisition.scan.state import Scan
from ringscan_acquisition.trouble import Trouble
from ringscan_drivers.roles import CLOCK_ERROR, Firing, PulseGenerator

OVERDUE_S = 1.0
_SETUP_S = 0.45
"""To open the shutter, arm the generator and get the stage moving."""
_STAGE_START_S = 0.1
_SHUTTER_TAIL_S = 0.3
_LATEST_CROSSING_S = 0.25
_COMMAND_S = 0.005
_LONGEST_COMMAND_S = 0.6


def count_down(station: Station, scan: Scan) -> None:
    loop, due_s = station.loop, scan.phase_ends_s
    station.monitor.closely = True
    scan.water_c = station.monitor.water_c or scan.water_c
    booked = station.ledger.book(scan.id, scan.exposure)
    # What a crash leaves in the scan's record. Any other ending replaces it.
    scan.recorder.update(
        scan.attributes() | {"exposure": counted_in_full(scan.exposure).model_dump(mode="json")}
    )
    loop.sleep(due_s - station.runtime.now_s())
    loop.until(lambda: booked.done, due_s + OVERDUE_S - station.runtime.now_s())
    if not booked.done or station.runtime.now_s() > due_s + OVERDUE_S:
        raise _overdue(None if booked.done else "the ledger's disk")
    booked.result()


def acquire(station: Station, scan: Scan) -> None:
    loop, now_s = station.loop, station.runtime.now_s
    run_up_s = _run_up_s(scan)
    # Arming pauses the lamps for one period of the slowest laser.
    slowest_s = 1 / min(laser.rate_hz for laser in station.rig.lasers)
    setup_s = _SETUP_S + max(slowest_s - _STAGE_START_S, 0) + run_up_s
    fire_by_s = scan.phase_ends_s + setup_s + OVERDUE_S
    scan.enter(Phase.ACQUIRING, setup_s + scan.plan.duration_s)
    assembler = scan.capture.assembler(
        station.rig,
        scan.schedule,
        station.ledger.history,
        scan.recorder.append,
        bed_empty=scan.bed_empty,
    )
    station.monitor.listener = scan.assembler = assembler

    fire_at_s = _open_the_path(station, scan, fire_by_s)
    if (pause_s := fire_at_s - run_up_s - _STAGE_START_S - now_s()) > 0:
        loop.sleep(pause_s)
    heights = _bring_stage_to_speed(station, scan, assembler, fire_by_s)
    if scan.sweep.velocity_mm_s:
        crossing_s = heights.time_at_s(scan.sweep.start_mm) - _COMMAND_S
        run_out_s = heights.time_at_s(scan.sweep.steady_until_mm) - scan.schedule.time_s[-1]
        fire_at_s = max(fire_at_s, crossing_s)
        fire_by_s = min(fire_by_s, crossing_s + _LATEST_CROSSING_S, run_out_s - 2 * _COMMAND_S)
    loop.sleep(fire_at_s - now_s())

    # Blocks and readings can come before the generator's reply does.
    assembler.burst.place_zero(now_s(), now_s() + _LONGEST_COMMAND_S)
    fire = partial(_fire, station, assembler, fire_by_s)
    wait_for(loop, station.light.fire(fire, assembler.hear_firing))
    scan.phase_ends_s = assembler.burst.latest_zero_s + scan.plan.duration_s
    _watch_the_burst(station, scan, assembler)


def _run_up_s(scan: Scan) -> float:
    sweep = scan.sweep
    if not sweep.velocity_mm_s:
        return 0.0
    # The ramp is covered at half speed, on average.
    return (sweep.start_mm + sweep.steady_from_mm - 2 * sweep.park_mm) / sweep.velocity_mm_s


def _open_the_path(station: Station, scan: Scan, fire_by_s: float) -> float:
    """Returns the earliest time to fire."""
    burst_s = float(scan.schedule.time_s[-1]) * (1 + CLOCK_ERROR)
    open_s = fire_by_s - station.runtime.now_s() + burst_s + _SHUTTER_TAIL_S
    wait_for_all(
        station.loop,
        station.light.open_shutter(open_s),
        *(station.hardware.lasers[n].do(lambda it: it.arm()) for n in scan.schedule.used),
    )
    if station.runtime.now_s() > fire_by_s:
        raise _overdue()
    return wait_for(station.loop, station.light.arm())


def _bring_stage_to_speed(
    station: Station, scan: Scan, assembler: Assembler, fire_by_s: float
) -> Heights:
    stage, sweep = station.hardware.stage, scan.sweep
    velocity_mm_s = sweep.velocity_mm_s
    if velocity_mm_s:
        move = stage.do(lambda it: it.start_move(sweep.target_mm, speed_mm_s=abs(velocity_mm_s)))
        velocity_mm_s = math.copysign(wait_for(station.loop, move), velocity_mm_s)
    assembler.heights = heights = Heights(
        station.rig.stage, sweep, velocity_mm_s, station.sweep_evidence
    )
    if not station.loop.until(lambda: heights.steady, fire_by_s - station.runtime.now_s()):
        raise _overdue(stage.name)
    return heights


def _fire(
    station: Station, assembler: Assembler, fire_by_s: float, generator: PulseGenerator
) -> Firing:
    """On the generator's thread, so that no wait lies between this look at the clock and light."""
    if station.runtime.now_s() > fire_by_s:
        station.loop.post(partial(assembler.burst.place_zero, math.inf, math.inf))
        raise _overdue(station.rig.pulse_generator.name)
    return generator.fire()


def _watch_the_burst(station: Station, scan: Scan, assembler: Assembler) -> None:
    def over() -> bool:
        return station.runtime.now_s() > assembler.last_pulse_by_s and assembler.all_read

    while not station.loop.until(over, TICK_S):
        assembler.require_progress(station.runtime.now_s())
        scan.recorder.tick()
        try:
            require_water(station.rig, scan.plan, station.monitor.water_c)
        except Refused as refusal:
            if not scan.warnings:
                scan.warnings.append(refusal.cause)


def _overdue(slow_device: str | None = None) -> Trouble:
    return Trouble(
        None,
        "The start was overdue, so nothing was fired"
        + (f": {slow_device} or the computer was too slow." if slow_device else "."),
        "Let the patient breathe, close other programs, and prepare again.",
        latches=False,
    )
