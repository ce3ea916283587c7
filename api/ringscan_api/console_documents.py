"""What a console needs beside scans. Clients import these too, so FastAPI and NumPy stay out."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue

from ringscan_acquisition.phases import Phase
from ringscan_acquisition.status import Frozen

Kind = Literal["volume", "timelapse"]
_Name = Annotated[str, Field(pattern=r"^[a-z0-9_]{1,40}$")]


class OfferedProtocol(Frozen):
    name: str
    description: str
    kind: Kind
    plan: dict[str, JsonValue] = Field(description="Add `subject` and `side`, and it is a plan.")
    positions: list[str] = Field(description="What a visit should hold, for each side.")


class Laser(Frozen):
    name: str
    wavelength_nm: int
    rate_hz: float
    energy_mj: float = Field(description="The set value, at the skin.")


class WaterBand(Frozen):
    min_start_c: float
    max_start_c: float
    abort_c: float


class Travel(Frozen):
    min_z_mm: float
    max_z_mm: float


class Setup(Frozen):
    """From the rig file. It does not change while the service runs."""

    protocols: list[OfferedProtocol]
    lasers: list[Laser]
    water: WaterBand
    travel: Travel
    countdown_s: float
    ready_expiry_s: float
    elements: int
    bench: bool = Field(description="Whether there is a simulated bench that takes faults.")


class Visit(Frozen):
    visit: str
    scans: int
    last_utc: AwareDatetime


class Subject(Frozen):
    subject: str
    scans: int
    last_utc: AwareDatetime
    visits: list[Visit] = Field(description="The most recently scanned first.")


class Cue(Frozen):
    """Enough to tell a patient when to breathe, and nothing about anybody."""

    seq: int
    phase: Phase | None = Field(None, description="Null, and never `done`, between scans.")
    kind: Kind | None = None
    duration_s: float | None = None
    countdown_left_s: float | None = None
    acquiring_left_s: float | None = None
    test_pulse_due: bool = Field(False, description="She may breathe, though light is possible.")
    known: bool = Field(True, description="False while nothing is known of the rig or the scan.")
    light_possible: bool = Field(True, description="False only while the rig is confirmed dark.")
    simulated: bool


class BenchFault(Frozen):
    name: str
    description: str
    lasting: bool = Field(description="Until the faults are cleared. Otherwise it happens once.")
    devices: list[str] = Field(description="A request that names none takes the first.")
    default_value: float | None = Field(description="Null if it takes no value.")
    value_range: list[float] | None


class GivenFault(Frozen):
    name: str
    device: str | None
    value: float | None
    pulses_left: int = Field(description="On the skin, before it starts. 0 once it is active.")


class FaultOrder(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        allow_inf_nan=False,
        json_schema_extra={"examples": [{"name": "interlock_open", "after_pulses": 40}]},
    )

    name: _Name
    device: _Name | None = None
    value: float | None = None
    after_pulses: int | None = Field(
        None, ge=0, le=10**6, description="Counted at the skin, from now. Without it, at once."
    )
