"""Ctrl-C as a flag and not an exception, so that a second one cannot cut the clean-up short."""

import signal
from dataclasses import dataclass

_SIGNAL_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@dataclass
class Interrupt:
    happened: bool = False


def catch_interrupts() -> Interrupt:
    """For the rest of this process's life. A signal that `nohup` has turned off stays off."""
    interrupt = Interrupt()
    for number in signal.Signals:
        unwanted = number.name == "SIGHUP" and signal.getsignal(number) is signal.SIG_IGN
        if number.name in _SIGNAL_NAMES and not unwanted:
            signal.signal(number, lambda *_: setattr(interrupt, "happened", True))
    return interrupt
