"""How a driver says that something went wrong."""

CHECK_THE_CABLE = "Check its power and cable, and that no other program has its port open."


class DeviceError(Exception):
    """The device refused, or is not in the state that it was told to take."""

    def __init__(self, cause: str, remedy: str = "Check the device's front panel.") -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy


class LinkError(DeviceError):
    """The port cannot be opened or is gone, or no usable reply comes. Connect again."""

    def __init__(self, cause: str, remedy: str = CHECK_THE_CABLE) -> None:
        super().__init__(cause, remedy)


class Unanswered(LinkError):
    """A command that must not be repeated got no usable reply. It may or may not have run."""
