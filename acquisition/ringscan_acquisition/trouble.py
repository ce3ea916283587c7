"""Anything that ends what the rig is doing."""

import logging

from ringscan_acquisition.phases import Outcome
from ringscan_acquisition.rig import RigLaser

log = logging.getLogger(__name__)


class Trouble(Exception):
    """Both texts are whole sentences. Unless `latches` is off, only a reset clears it."""

    def __init__(
        self,
        device: str | None,
        cause: str,
        remedy: str,
        *,
        outcome: Outcome = Outcome.FAILED,
        latches: bool = True,
    ) -> None:
        super().__init__(f"{cause} {remedy}")
        self.device = device
        self.cause = cause
        self.remedy = remedy
        self.outcome = outcome
        self.latches = latches

    @property
    def kind(self) -> tuple[str | None, str]:
        """The same for repeats, whose causes may quote other readings."""
        return self.device, self.remedy if self.device else self.cause


class SignOfLight(Trouble):
    """Calls for making safe again, even if its device is already at fault."""


def stray_pulse(laser: RigLaser) -> Trouble:
    return SignOfLight(
        laser.name,
        f"{laser.meter.name} saw a pulse from {laser.name} that nothing had asked for.",
        "Turn the laser's key off, and have its Q-switch and trigger cables checked.",
    )


def internal_error(error: Exception, device: str | None = None) -> Trouble:
    log.error("Internal error", exc_info=error)
    return Trouble(
        device,
        f"ringscan met an internal error{f' with {device}' if device else ''}: {error!r}.",
        "Keep the service's log for a bug report.",
    )
