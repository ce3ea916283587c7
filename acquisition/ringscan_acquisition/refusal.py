"""Saying no, with the cause and the remedy."""

from typing import Literal

RefusalKind = Literal[
    "busy",
    "calibration-expired",
    "cause-remains",
    "exposure-over-limit",
    "in-fault",
    "not-ready",
    "plan-not-possible",
    "unknown-scan",
    "unfit-to-scan",
]


class Refused(Exception):
    """A request cannot be carried out. Nothing is broken, so nothing latches."""

    def __init__(self, kind: RefusalKind, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.kind: RefusalKind = kind
        self.cause = cause
        self.remedy = remedy
