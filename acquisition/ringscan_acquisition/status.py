"""The state of the rig and of a scan, as the instrument publishes it and the API serves it."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from ringscan_acquisition.phases import Outcome, Phase
from ringscan_acquisition.plans import Plan


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class BeamAssumptions(Frozen):
    wavelength_nm: int
    pulses: int
    fluence_mj_cm2: float = Field(description="The highest peak fluence of any of its pulses.")
    beam_diameter_mm: float
    peak_to_mean: float
    meter_uncertainty: float
    calibrated_on: str | None = Field(description="Null if these values are only declared.")


class ExposureReport(Frozen):
    """Skin exposure as a share of the ANSI Z136.1 skin limit, which is 1."""

    basis: Literal["planned", "measured"] = Field(
        description="`planned` counts every planned pulse; `measured` those that were fired."
    )
    worst_ratio: float = Field(description="Of this scan's pulses, as the meters read them.")
    window_s: float = Field(description="The length of the window that gives `worst_ratio`.")
    upper_ratio: float = Field(
        description="With the meters' uncertainty and earlier scans added. This one is enforced."
    )
    pulses: int
    unmeasured_pulses: int = Field(0, description="Counted at the laser's maximum energy.")
    beams: tuple[BeamAssumptions, ...]
    summary: str


class Fault(Frozen):
    id: str = Field(description="The same for as long as this fault stays latched.")
    device: str | None
    cause: str
    remedy: str
    details: tuple[str, ...] = Field(
        (), description="For an engineer: ports, codes, and whatever else went wrong with it."
    )
    latched_utc: AwareDatetime


class DeviceStatus(Frozen):
    role: str
    driver: str
    label: str = Field("", description="What an operator calls it, such as `755 nm laser`.")
    connected: bool
    identity: str | None
    problem: str | None


class RigStatus(Frozen):
    name: str
    state: Literal["standby", "busy", "fault"]
    simulated: bool
    fault: Fault | None
    starting: bool = Field(description="Making safe and recovering scans after a start-up.")
    light_possible: bool = Field(
        description="False only while the rig is confirmed dark: Q-switches off, shutter closed."
    )
    lamps: Literal["off", "warming", "warm", "unknown"]
    warm_in_s: float | None
    shutter_open: bool | None = Field(description="Null when it is not known.")
    open_interlocks: tuple[str, ...] | None = Field(description="Null when they are not known.")
    unmonitored_interlocks: tuple[str, ...] = Field(
        (), description="The devices that cannot report an open interlock."
    )
    water_temperature_c: float | None
    z_mm: float | None
    free_disk_bytes: int | None
    devices: dict[str, DeviceStatus]
    needed_for_patients: tuple[str, ...] = Field(
        (), description="What the rig lacks. Until this is empty, it scans phantoms only."
    )


CheckState = Literal["waiting", "running", "passed", "unmonitored", "failed"]


class PrepareCheck(Frozen):
    name: str
    state: CheckState = Field(description="`unmonitored` if the rig has no way to check it all.")
    detail: str | None = None


class ScanStatus(Frozen):
    id: str
    plan: Plan
    path: str
    simulated: bool
    operator: str
    started_utc: AwareDatetime = Field(description="When the scan was asked for.")
    started: bool = Field(
        False, description="Whether Start was accepted, so light may have followed."
    )
    phase: Phase
    outcome: Outcome | None
    reason: str | None = Field(description="Why it did not complete, and what to do.")
    frames: int = Field(description="Stored so far.")
    frames_planned: int
    frames_on_board: int | None = Field(
        None, description="Recorded so far, by digitisers that are downloaded after the light."
    )
    downloaded: float | None = Field(
        None, description="The share of that download that is done. `frames` rises after it."
    )
    exposure: ExposureReport | None
    ready_expires_in_s: float | None = None
    countdown_left_s: float | None = None
    acquiring_left_s: float | None = None
    test_pulse_due: bool = Field(
        False, description="True in `saving` while a laser has yet to fire at the closed shutter."
    )
    prepare_checks: tuple[PrepareCheck, ...] = ()
    energy_mj: dict[int, float] = Field({}, description="The newest pulse, by wavelength.")
    live_ratio: float | None = Field(
        None, description="The live monitor's `upper_ratio` so far, while the scan runs."
    )
    warnings: tuple[str, ...] = ()


class Snapshot(Frozen):
    seq: int
    rig: RigStatus
    scan: ScanStatus | None = Field(description="The running scan, or else the last one.")
