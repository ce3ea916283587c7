"""The breathing cue, for a screen that the patient can see."""

from ringscan_acquisition.phases import Phase
from ringscan_api.console_documents import Cue
from ringscan_api.documents import Snapshot


def cue_of(snapshot: Snapshot) -> Cue:
    rig, scan = snapshot.rig, snapshot.scan
    between_scans = Cue(
        seq=snapshot.seq,
        known=snapshot.heard and not rig.starting,
        light_possible=rig.light_possible,
        simulated=rig.simulated,
    )
    if not between_scans.known or scan is None or scan.phase is Phase.DONE:
        return between_scans
    return between_scans.model_copy(
        update={
            "phase": scan.phase,
            "kind": scan.plan.kind,
            "duration_s": scan.plan.duration_s,
            "countdown_left_s": scan.countdown_left_s,
            "acquiring_left_s": scan.acquiring_left_s,
            "test_pulse_due": scan.test_pulse_due,
        }
    )
