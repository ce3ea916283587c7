"""What the scan checks found. Clients import these too, so NumPy stays out."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

State = Literal["good", "dead", "noisy", "clipped"]
Verdict = Literal["good", "repeat"]
Name = Literal["complete", "channels", "energy", "signal", "motion"]


class Check(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: Name
    passed: bool | None = Field(description="Null where the check does not apply.")
    finding: str
    value: float | None = None
    limit: float | None = None
    unit: str | None = None


class ScanChecks(BaseModel):
    model_config = ConfigDict(frozen=True)

    checks: list[Check]
    channels: list[State] = Field(description="One for each element. Empty if there is no frame.")
    channel_angles_deg: list[float] = Field(description="Of each element, from +x towards +y.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        return "repeat" if any(check.passed is False for check in self.checks) else "good"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        reasons = [check.finding for check in self.checks if check.passed is False]
        return f"repeat, because {'; and '.join(reasons)}" if reasons else "good"
