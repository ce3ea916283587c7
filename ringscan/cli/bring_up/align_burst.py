"""Fires one alignment burst from a terminal."""

import math
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from rich.live import Live
from rich.text import Text

from ringscan.alignment_burst import fire_burst
from ringscan.cli.bring_up.align_display import energy_line, trace_lines
from ringscan.cli.operate.describe import TEST_PULSE_DUE
from ringscan.cli.output import stderr
from ringscan.client import Client
from ringscan.interrupts import Interrupt, catching_interrupts
from ringscan.text import printable
from ringscan_acquisition.phases import Phase
from ringscan_api.documents import Scan

FIRE = "No skin limit applies. Is the bed empty, and is everyone clear of the beam? Type y to fire:"
ANSWER_LASTS_S = 15.0
"""Lamps may take ten minutes to warm, and by then somebody may be working in the beam."""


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
    client: Client,
    z_mm: float,
    settings: Mapping[str, Any],
    elements: Sequence[int] = (),
    *,
    yes: bool = False,
) -> Scan:
    """Call only once the engineer has agreed to FIRE. Without `yes`, a slow start asks again."""
    agreed_until_s = math.inf if yes else time.monotonic() + ANSWER_LASTS_S
    live, said = Live(console=stderr, transient=True, auto_refresh=False), ""

    def show(burst: Scan) -> None:
        nonlocal said
        if (news := _news(burst)) not in (said, ""):
            stderr.print(printable(said := news))
        if burst.phase is Phase.ACQUIRING and stderr.is_interactive:
            traces = client.alignment.traces(burst, elements)
            drawn = trace_lines(traces, stderr.width) if traces else []
            live.start()  # No sooner, or it would draw over the question.
            live.update(Text("\n".join([energy_line(burst), *drawn])), refresh=True)

    with catching_interrupts() as interrupt:
        try:
            return fire_burst(
                client,
                z_mm,
                bed_empty=True,
                may_start=lambda: time.monotonic() <= agreed_until_s or _agrees_again(interrupt),
                should_abort=lambda: interrupt.happened,
                on_update=show,
                **settings,
            )
        finally:
            live.stop()


def _agrees_again(interrupt: Interrupt) -> bool:
    with suppress(KeyboardInterrupt), interrupt.raising():
        return agrees(f"The rig is ready now. {FIRE}")
    return False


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
            return TEST_PULSE_DUE if burst.test_pulse_due else "Saving."
    return ""
