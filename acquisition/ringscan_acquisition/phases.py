"""The phases of a scan, the moves allowed between them, and how a scan can end."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Final


class Phase(StrEnum):
    PREPARING = "preparing"
    READY = "ready"
    COUNTDOWN = "countdown"
    ACQUIRING = "acquiring"
    SAVING = "saving"
    DONE = "done"


class Outcome(StrEnum):
    COMPLETED = "completed"
    ABORTED = "aborted"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


# Every way out leads through SAVING, which begins by making the rig safe. None leads back.
NEXT: Final[Mapping[Phase, frozenset[Phase]]] = {
    Phase.PREPARING: frozenset({Phase.READY, Phase.SAVING}),
    Phase.READY: frozenset({Phase.COUNTDOWN, Phase.SAVING}),
    Phase.COUNTDOWN: frozenset({Phase.ACQUIRING, Phase.SAVING}),
    Phase.ACQUIRING: frozenset({Phase.SAVING}),
    Phase.SAVING: frozenset({Phase.DONE}),
    Phase.DONE: frozenset(),
}


def advance(phase: Phase, to: Phase) -> Phase:
    if to not in NEXT[phase]:
        raise ValueError(f"A scan cannot go from {phase} to {to}.")
    return to
