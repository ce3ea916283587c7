"""What each device was last confirmed to be doing. The monitor holds the devices to it."""

import math
from dataclasses import dataclass

from ringscan_drivers.roles import Block, EnergyReading, StageReading


@dataclass
class Expected:
    """None while a device is being changed, or has not confirmed a change."""

    shutter_open: bool | None = None
    generator_running: bool | None = None
    lamps_on: bool | None = None
    q_switches_off_s: float = math.inf
    """Since when no burst can fire."""

    @property
    def dark(self) -> bool:
        return self.shutter_open is False and self.q_switches_off_s < math.inf


class Listener:
    """Whoever is firing the lasers hears the devices through this. It may raise Trouble."""

    def hear_pulse(self, laser: int, reading: EnergyReading) -> None:
        raise NotImplementedError

    def hear_meter(self, laser: int, heard_until_s: float) -> None:
        """Everything that this meter had sent by then has been heard."""

    def hear_blocks(self, unit: int, blocks: list[Block]) -> None:
        """Blocks come in the order in which their unit sent them."""

    def hear_stage(self, reading: StageReading) -> None:
        """Only readings that the controller gave without a fault."""

    def hear_shutter_open(self, time_s: float) -> None:
        """The blade was open at that time or later."""
