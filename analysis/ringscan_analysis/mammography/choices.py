"""What a user may choose. The command line imports this before it needs any heavy library."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Kind(StrEnum):
    RAW = "raw"
    """A digital detector's counts: DICOM's "for processing"."""
    PROCESSED = "processed"
    FILM = "film"


class Window(StrEnum):
    """Which dark pixels are dropped. The paper's Methods and its Discussion differ."""

    RANGE = "range"
    """The darkest quarter of the range of values."""
    PERCENTILE = "percentile"
    """The darkest quarter of the pixels."""


class Rule(StrEnum):
    """Which LASSO penalty is taken."""

    ONE_SE = "one-se"
    """The strongest whose deviance is within one standard error of the least."""
    MINIMUM = "minimum"


@dataclass(frozen=True)
class Stated:
    """What the user says of an image, where its file is silent."""

    pixel_mm: float | None = None
    """This one also replaces the file's own."""
    kind: Kind | None = None
    view: str | None = None
    side: str | None = None
    mask: Path | None = None
    subject: str | None = None
