"""Fires one alignment burst from a terminal. However the command ends, the burst ends too."""

import math
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from rich.live import Live
from rich.text import Text

from ringscan.cli.align_display import energy_line, trace_lines
from ringscan.cli.describe import printable
from ringscan.cli.interrupts import Interrupt, catch_interrupts
from ringscan.cli.output import stderr
from ringscan.client import ApiError, Client, ClientError
from ringscan_acquisition.phases import Phase
from ringscan_api.documents import Scan

FIRE = "No skin limit applies. Is the bed empty, and is everyone clear of the beam? Type y to fire:"


def ask(question: str) -> str:
    """Empty at the end of input."""
    stderr.print(question, end=" ")
    answer = sys.stdin.readline().strip()
    if not sys.stdin.isatty():
        stderr.print(printable(answer))
    return answer


def agrees(question: str) -> bool:
    """Never for Enter alone, so that a key pressed twice cannot fire the next burst."""
    return ask(question).lower() in ("y", "yes")


def fire(
    client: Client, z_mm: float, settings: Mapping[str, object], elements: Sequence[int] = ()
) -> Scan:
    """Call only once the engineer has declared the bed empty."""
    given = {name: value for name, value in settings.items() if value is not None}
    with _catching_interrupts() as interrupt:
        burst = client.alignment.prepare(z_mm, bed_empty=True, **given)
        return _follow(client, burst, interrupt, elements)


def _follow(client: Client, burst: Scan, interrupt: Interrupt, elements: Sequence[int]) -> Scan:
    said, aborted = "", False
    try:
        with Live(console=stderr, transient=True, auto_refresh=False) as live:
            for latest in client.watch(burst):
                burst = latest
                if interrupt.happened:
                    if not aborted:
                        client.abort(burst)
                    aborted = True
                elif burst.phase is Phase.READY:
                    _start(client, burst)
                if (news := _news(burst)) not in (said, ""):
                    stderr.print(printable(said := news))
                if burst.phase is Phase.ACQUIRING and stderr.is_interactive:
                    traces = client.alignment.traces(burst, elements)
                    drawn = trace_lines(traces, stderr.width) if traces else []
                    live.update(Text("\n".join([energy_line(burst), *drawn])), refresh=True)
    except BaseException:
        with suppress(ClientError):  # The first error is the one to show.
            client.abort(burst)
        raise
    return burst


def _start(client: Client, burst: Scan) -> None:
    try:
        client.alignment.start(burst, bed_empty=True)
    except ApiError:
        if client.scan(burst).phase is Phase.READY:  # Or else it just ended, and will say why.
            raise


def _news(burst: Scan) -> str:
    match burst.phase:
        case Phase.PREPARING:
            running = [check.name for check in burst.prepare_checks if check.state == "running"]
            return f"Preparing: {running[0]}" if running else ""
        case Phase.COUNTDOWN:
            return f"Laser emission in {max(1, math.ceil(burst.countdown_left_s or 0))} s."
        case Phase.ACQUIRING:
            return "LASERS ON." + " (SIMULATED)" * burst.simulated
        case Phase.SAVING:
            return "Saving."
    return ""


@contextmanager
def _catching_interrupts() -> Iterator[Interrupt]:
    """Only for the burst, so that Ctrl-C works as usual at the next question."""
    handlers = {number: signal.getsignal(number) for number in signal.Signals}
    try:
        yield catch_interrupts()
    finally:
        for number, handler in handlers.items():
            if signal.getsignal(number) != handler:
                signal.signal(number, handler)
