"""What the sequencer needs from each kind of device. It sees these roles, never a vendor.

Every method either has its effect confirmed by the device or raises DeviceError, within a few
seconds. One thread at a time uses a device. All times are `Runtime.now_s` times.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

CLOCK_ERROR = 200e-6
"""The share by which two devices' clocks may differ in rate."""
RESTING_SLIP_MM = 0.02
"""A stage at rest whose encoder is further than this from where it was sent is not `homed`."""


class Device(Protocol):
    def connect(self) -> str:
        """Open the port and return the device's identity. Never starts light or motion."""

    def disconnect(self) -> None:
        """Free the port. Safe in any state, and safe to repeat."""


@dataclass(frozen=True)
class LaserStatus:
    open_interlocks: tuple[str, ...]
    lamp_on: bool


class Laser(Device, Protocol):
    """A lamp-pumped laser whose lamp and Q-switch the pulse generator triggers."""

    def start_lamp(self) -> None:
        """Let lamp triggers flash the lamp."""

    def arm(self) -> None:
        """Let Q-switch triggers make light. The lamp must be flashing."""

    def disarm(self) -> None:
        """Block light, as far as this laser can, and leave the lamp as it is."""

    def stop(self) -> None:
        """Disarm and stop the lamp. Safe in any state, and safe to repeat."""

    def status(self) -> LaserStatus: ...


@dataclass(frozen=True)
class StageReading:
    """The stage was at `z_mm` at some moment from `earliest_s` to `latest_s`."""

    z_mm: float
    earliest_s: float
    latest_s: float
    moving: bool
    homed: bool


class Stage(Device, Protocol):
    def read(self) -> StageReading:
        """Raises DeviceError while the controller reports a stall or another fault."""

    def start_homing(self) -> None: ...

    def start_move(self, z_mm: float, *, speed_mm_s: float) -> float:
        """Return once the move is accepted, with the nearest speed that the stage can keep."""

    def halt(self) -> None:
        """Start braking now. Safe in any state, and safe to repeat."""

    def clear_faults(self) -> None:
        """Clear what the controller has latched. Moves nothing."""


@dataclass(frozen=True)
class LaserTiming:
    """One laser's triggers. Outputs count from 1."""

    lamp_output: int
    q_switch_output: int
    rate_hz: float
    delay_s: float
    """Of its first light, after the burst's time zero."""
    q_switch_delay_s: float


@dataclass(frozen=True)
class Firing:
    """The burst's time zero lay from `earliest_s` to `latest_s`."""

    earliest_s: float
    latest_s: float


class PulseGenerator(Device, Protocol):
    """Times every lamp, Q-switch and digitiser trigger in hardware.

    It never changes its gate. `run_lamps`, `load_burst` and `arm` raise DeviceError while the gate
    is not as the rig file declares it.
    """

    def run_lamps(self) -> None:
        """Trigger every laser's lamp at its rate, without end, and no Q-switch."""

    def load_burst(self, pulse_counts: tuple[int, ...], *, trigger_digitiser: bool) -> None:
        """Program a finite burst, a count for each laser, and read it all back. Fires nothing."""

    def arm(self) -> float:
        """Pause the lamps and enable the loaded burst. Fires nothing. Return the earliest time
        to fire, before which two lamp flashes would come too close."""

    def fire(self) -> Firing:
        """Start the armed burst, and the lamps with it. Never repeated, whatever goes wrong."""

    def disarm(self) -> None:
        """Disable the burst, and leave the lamps as they are."""

    def stop(self) -> None:
        """End every trigger, then disable the burst. Safe in any state, and safe to repeat."""

    def is_running(self) -> bool: ...


@dataclass(frozen=True)
class EnergyReading:
    energy_mj: float
    """At the sensor, not at the skin. Only a lower bound if there is a `problem`."""
    sequence: int
    period_s: float
    """Since the pulse that the meter saw before. NaN from a meter that has no clock, whose
    `sequence` then only counts the readings that arrived."""
    received_s: float
    problem: str | None = None


class EnergyMeter(Device, Protocol):
    """Reports every pulse that it sees, from `connect` on."""

    def read_pulses(self, timeout_s: float) -> list[EnergyReading]:
        """Return as soon as there are readings; empty if none come in time."""

    def check(self) -> None:
        """Show that the meter still answers, since a dark meter and a dead one are both silent."""


class Shutter(Device, Protocol):
    def open_for(self, duration_s: float) -> None:
        """Open, confirmed by the sensor. The shutter's own timer closes it after `duration_s`."""

    def close(self) -> float | None:
        """Close, confirmed by the sensor. Safe in any state, and safe to repeat. Return a time at
        which the blade was still open, if it was."""

    def is_open(self) -> bool:
        """By the blade's sensor, not by the last command."""

    def interlock_open(self) -> bool: ...


class Thermometer(Device, Protocol):
    def temperature_c(self) -> float:
        """Raises DeviceError if the sensor's reading is not valid."""


@dataclass(frozen=True)
class Capture:
    samples: int
    sample_rate_hz: float
    first_sample_s: float
    gain_db: float
    max_triggers: int


@dataclass(frozen=True)
class Block:
    """What one unit recorded on one trigger."""

    trigger_count: int
    """1 for the first trigger that this unit saw after it was armed."""
    unit_clock_s: float
    """The trigger on the unit's own clock, which gives exact intervals."""
    trigger_time_s: float
    """The same moment on the runtime's clock: never early, and late by a millisecond or so."""
    samples: NDArray[np.int16]
    """Channel by sample."""


class Digitiser(Device, Protocol):
    """One unit. A ring may have several."""

    def arm(self, capture: Capture) -> None: ...

    def read_blocks(self, timeout_s: float) -> list[Block]:
        """Return as soon as there are blocks. Raises DeviceError on overflow or silence."""

    def disarm(self) -> list[Block]:
        """Ignore later triggers, and return the blocks not yet read. Safe in any state."""


Progress = Callable[[float], None]
"""Takes the share that is done, from 0 to 1."""


@dataclass(frozen=True)
class DownloadLayout:
    """Where a capture lies in a download, which is a folder with a `.daq` file for each input."""

    files: tuple[int, ...]
    """For each of the unit's channels, the number of its file."""
    recorded_samples: int
    first_sample: int
    """The capture is `samples` long from here."""
    frame_bytes: int
    """Of all the files together."""


@runtime_checkable
class RecordingDigitiser(Digitiser, Protocol):
    """A unit that records into its own memory and numbers no triggers, so it gives no blocks.

    `connect` and `disarm` leave that memory as it is. A method that takes `progress` may last for
    as long as it makes some.
    """

    def capacity(self, capture: Capture) -> int:
        """The most frames that it can hold. Raises ValueError for a capture that it cannot make.
        Like `layout`, it needs no connection."""

    def layout(self, capture: Capture) -> DownloadLayout: ...

    def initialise(self, capture: Capture, progress: Progress) -> None:
        """Whatever is slow about arming. It may erase the memory."""

    def bequeath(self, folder: Path, burst_s: float) -> None:
        """If this process dies before `disarm` or the end of `download`, save the frames there all
        the same, once a burst of that length must be over."""

    def claim(self, folder: Path, progress: Progress) -> bool:
        """Before `connect`, and once no trigger can come: wait for what a dead process bequeathed.
        True if the folder holds a finished download."""

    def download(self, folder: Path, progress: Progress) -> None:
        """Disarm, and copy every frame that it holds to the folder, durably."""
