"""A laser with no serial link, such as the Litron LPY or the Beamtech Alex-Q.

It is set to external triggers on its own panel. It takes no commands and reports nothing: the
pulse generator alone starts and stops it, and only its energy meter shows what came out.
"""

from ringscan_drivers.roles import LaserStatus
from ringscan_drivers.settings import LaserSettings


class TriggeredLaser:
    def __init__(self, settings: LaserSettings) -> None:
        if settings.address is not None:
            raise ValueError("address has no use, since the triggered driver sends no commands")
        self._lamp_on = False

    def connect(self) -> str:
        return "Externally triggered laser (no link)"

    def disconnect(self) -> None:
        """There is no port to free."""

    def start_lamp(self) -> None:
        self._lamp_on = True

    def arm(self) -> None:
        """Always armed."""

    def disarm(self) -> None:
        """It cannot block its own light."""

    def stop(self) -> None:
        self._lamp_on = False

    def status(self) -> LaserStatus:
        return LaserStatus(open_interlocks=(), lamp_on=self._lamp_on)
