"""What the alignment routes take and give. Clients import these too."""

from pydantic import BaseModel, ConfigDict, Field, StrictBool, field_validator

from ringscan_acquisition.plans import MAX_ALIGNMENT_S, Height, Number, TimelapsePlan, Wavelengths
from ringscan_acquisition.status import Frozen


class Declaration(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    bed_empty: StrictBool = Field(
        description="Must be true: you have looked, and nobody is on the bed or in the beam.",
        examples=[True],
    )

    @field_validator("bed_empty")
    @classmethod
    def _is_declared(cls, bed_empty: bool) -> bool:
        if not bed_empty:
            raise ValueError("alignment needs an empty bed, since no skin limit applies")
        return bed_empty


class Jog(Declaration):
    z_mm: Height = Field(description="Where to go, within the stage's travel.")


class BurstRequest(Declaration):
    z_mm: Height
    wavelengths_nm: Wavelengths | None = Field(None, description="By default, the first laser's.")
    duration_s: Number = Field(2, gt=0, le=MAX_ALIGNMENT_S)
    gain_db: Number | None = Field(None, description="By default, the rig file's.")

    @field_validator("wavelengths_nm")
    @classmethod
    def _each_once(cls, wavelengths_nm: tuple[int, ...] | None) -> tuple[int, ...] | None:
        if wavelengths_nm and len(set(wavelengths_nm)) < len(wavelengths_nm):
            raise ValueError("it names a wavelength twice")
        return wavelengths_nm

    def plan(self, first_laser_nm: int) -> TimelapsePlan:
        fields = self.model_dump(exclude={"bed_empty"})
        fields["wavelengths_nm"] = self.wavelengths_nm or (first_laser_nm,)
        return TimelapsePlan(kind="timelapse", subject="alignment", purpose="alignment", **fields)


class Traces(Frozen):
    """Raw counts from a burst's newest frame."""

    frame: int
    wavelength_nm: int
    energy_mj: float = Field(description="Of this frame's pulse.")
    z_mm: float
    simulated: bool
    first_sample_us: float = Field(description="After the pulse.")
    sample_rate_hz: float
    full_scale: int = Field(description="Counts run from minus this to one under it.")
    elements: list[int]
    counts: list[list[int]] = Field(description="A trace for each of `elements`.")
    peaks: list[int] = Field(description="For every element of the ring, its largest swing.")
