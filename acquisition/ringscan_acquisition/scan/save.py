"""Once the light has been told to end: collect what is left, account for the dose, and save."""

import math
from functools import partial

from ringscan_acquisition.assemble.assembler import HOLD_S, METER_DELAY_S, Assembler
from ringscan_acquisition.assemble.dose import measured_exposure, upper_train
from ringscan_acquisition.control.exercises import prove_stage
from ringscan_acquisition.control.station import Station
from ringscan_acquisition.control.worker import Job, outlast
from ringscan_acquisition.exposure import EMPTY
from ringscan_acquisition.phases import Outcome
from ringscan_acquisition.scan.recorder import DISK_PATIENCE_S, stalled_disk
from ringscan_acquisition.scan.retest import settle_last_readings
from ringscan_acquisition.scan.state import Scan
from ringscan_acquisition.trouble import Trouble
from ringscan_storage.layout import SkinPulse

_LAST_READINGS_S = 0.5


def save(station: Station, scan: Scan) -> None:
    station.wait_until_safe()
    ended_s, closed_s = station.light.q_switches.off_s, station.light.shutter.off_s
    if station.rig.shutter.absent:
        closed_s = math.inf
    if station.light.lamps_on and station.safety.confirmed:
        station.light.trigger_lamps()
    scan.capture.end()
    pulses: list[SkinPulse] = []
    history = EMPTY
    if assembler := scan.assembler:
        station.safety.report_out_of_reach()
        if min(ended_s, closed_s) == math.inf:
            station.ledger.doubt()
        _collect(station, scan, assembler, min(ended_s, closed_s))
        burst = assembler.burst
        first_pulse_s = burst.latest_s(0) if burst.begun else station.runtime.now_s()
        pulses = assembler.skin_pulses(first_pulse_s, ended_s, closed_s)
        history = station.ledger.history.delayed(-first_pulse_s)
        station.ledger.add(upper_train(station.rig, pulses).delayed(first_pulse_s))
    station.monitor.listener, station.monitor.closely = None, False

    # Ten minutes of pulses take a while to assess, so not on this thread.
    assessed = station.calculator.run(partial(measured_exposure, station.rig, pulses, history))
    outlast(station.loop, assessed)
    if assessed.trouble:
        station.ledger.doubt()
    else:
        scan.exposure = assessed.result()
    station.ledger.settle(scan.id, scan.exposure)
    if scan.whole and station.sweep_evidence == "switch":
        _prove_sweep(station, scan)
    scan.capture.bring_home(pulses, ended_s, partial(_finish, station, scan, pulses))


def _collect(station: Station, scan: Scan, assembler: Assembler, dark_s: float) -> None:
    def meters_heard() -> bool:
        return all(one.heard_until_s > dark_s + METER_DELAY_S for one in assembler.energies)

    station.loop.despite_trouble_until(meters_heard, _LAST_READINGS_S)
    settle_last_readings(station, scan, assembler)
    try:
        if not station.loop.despite_trouble_until(lambda: assembler.whole or scan.ending, HOLD_S):
            station.report(assembler.missing())
        assembler.flush()
    except Trouble as trouble:
        station.report(trouble)


def _prove_sweep(station: Station, scan: Scan) -> None:
    """After a stop or a fault nothing may move, so the sweep stays unproved."""
    if scan.ending is None:
        with station.catching_trouble():
            prove_stage(station)
            scan.z_proved = True
    if not scan.z_proved and scan.assembler:
        scan.assembler.trouble = scan.ending
        scan.warnings.append("The ring's sweep was not proved, so no frame's height is certain.")


def _finish(station: Station, scan: Scan, pulses: list[SkinPulse]) -> None:
    assembler, ending = scan.assembler, scan.ending
    if scan.whole:
        if ending and ending.latches:
            scan.warnings.append(f"After the last pulse: {ending}")
        scan.reason = None
        job = _close(station, scan, Outcome.COMPLETED, pulses)
        if job.done and not job.trouble:
            scan.outcome = Outcome.COMPLETED
            return
        ending = job.trouble or stalled_disk()
    ending = ending or (assembler and assembler.trouble) or stalled_disk()
    scan.outcome, scan.reason = ending.outcome, reason(ending)
    job = _close(station, scan, scan.outcome, pulses)
    if job.trouble or not job.done:
        scan.outcome = Outcome.FAILED
        scan.reason += " The scan could not be closed; the next start recovers its frames."


def _close(station: Station, scan: Scan, outcome: Outcome, pulses: list[SkinPulse]) -> Job[None]:
    job = scan.recorder.finish(outcome, scan.attributes(), pulses)
    if not station.loop.despite_trouble_until(lambda: job.done, DISK_PATIENCE_S):
        station.report(stalled_disk())
        # Giving up would leave the service and the disk with different outcomes.
        station.loop.despite_trouble_until(lambda: job.done or station.exiting)
    return job


def reason(ending: Trouble) -> str:
    return f"{ending} Then reset." if ending.latches else str(ending)
