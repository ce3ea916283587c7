"""The breathing cue, for a screen that the patient can see."""

from ringscan_acquisition.phases import Phase
from ringscan_api.console_documents import Cue
from ringscan_api.documents import Snapshot


def cue_of(snapshot: Snapshot) -> Cue:
    scan, simulated = snapshot.scan, snapshot.rig.simulated
    if scan is None or scan.phase is Phase.DONE:
        return Cue(seq=snapshot.seq, simulated=simulated)
    return Cue(
        seq=snapshot.seq,
        phase=scan.phase,
        kind=scan.plan.kind,
        duration_s=scan.plan.duration_s,
        countdown_left_s=scan.countdown_left_s,
        acquiring_left_s=scan.acquiring_left_s,
        simulated=simulated,
    )
