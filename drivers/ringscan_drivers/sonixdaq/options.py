"""A SonixDAQ's `options` table in the rig file."""

from typing import Annotated, Literal, Self

from pydantic import Field

from ringscan_drivers.settings import AnyCase, DigitiserSettings, Table

INPUTS = 128


class Options(Table):
    python: str = Field(min_length=1)
    library: str = Field(min_length=1)
    firmware: str = Field(min_length=1)
    channel_order: Annotated[Literal["connector", "files"], AnyCase] = "connector"
    buffer_divisor: int = Field(0, ge=0, le=14)
    """The largest buffer that a scan may use is 16 GiB / 2^this."""
    tgc_level: int = Field(100, ge=0, le=100)
    bias_current: int = Field(1, ge=1, le=7)
    high_pass: bool = True
    external_clock: bool = False

    @classmethod
    def of(cls, settings: DigitiserSettings) -> Self:
        if settings.channels > INPUTS:
            raise ValueError(f"channels is {settings.channels}, and a SonixDAQ has {INPUTS}")
        return settings.read_options(cls)

    def file_of(self, channel: int) -> int:
        return 8 * (channel % 16) + channel // 16 if self.channel_order == "connector" else channel
