"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the share done, from 0 to 1, and the step's name. It runs in the calling thread, and may
raise to cancel the work."""


def no_progress(share: float, step: str) -> None:
    """For callers that show nothing."""


class Step:
    """The part of a job from `start` to `end`."""

    def __init__(self, progress: Progress, name: str, start: float, end: float) -> None:
        self._progress, self._name, self._start, self._end = progress, name, start, end
        self._done = 0.0

    def advance(self, share: float) -> None:
        self._done = min(self._done + share, 1)
        self._progress(self._start + self._done * (self._end - self._start), self._name)
