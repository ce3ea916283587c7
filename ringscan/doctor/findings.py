"""The doctor's report."""

from dataclasses import dataclass, field
from typing import Literal, Self

from ringscan_drivers.errors import DeviceError


@dataclass(frozen=True)
class Finding:
    level: Literal["note", "warning", "problem"]
    """A warning stops some scans, or soon will. A problem stops all, or spoils them."""
    text: str
    remedy: str | None = None

    @classmethod
    def of(cls, name: str, error: DeviceError) -> Self:
        cause = error.cause.rstrip(".")
        return cls("problem", f"{name}{': ' if cause[:1].isupper() else ' '}{cause}.", error.remedy)


@dataclass
class DeviceReport:
    name: str
    role: str
    driver: str
    address: str | None
    identity: str | None = None
    """None if it could not be connected."""
    findings: list[Finding] = field(default_factory=list)


def count(findings: list[Finding], level: str) -> int:
    return sum(finding.level == level for finding in findings)
