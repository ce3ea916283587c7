"""Shows a running scan on standard error: a bar on a terminal, and plain lines in a log."""

import math

from rich.progress import BarColumn, Progress, TextColumn

from ringscan.cli.describe import plan_line, printable
from ringscan.cli.output import stderr
from ringscan_acquisition.phases import Phase
from ringscan_acquisition.status import ScanStatus

_STEPS_IN_A_LOG = 10
_MARKS = {"passed": "ok", "failed": "FAILED"}


class ScanDisplay:
    def __init__(self) -> None:
        self._said: set[object] = set()
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[note]}", markup=False),
            console=stderr,
            transient=True,
            auto_refresh=False,
            disable=not stderr.is_interactive,
        )
        self._task = self._progress.add_task("", note="")

    def close(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()

    def show(self, scan: ScanStatus) -> None:
        simulated = " (SIMULATED)" if scan.simulated else ""
        self._say_once("plan", f"Preparing {plan_line(scan)}{simulated}")
        for check in scan.prepare_checks:
            if check.state in _MARKS:
                detail = f": {check.detail}" if check.detail else ""
                self._say_once(check.name, f"  {_MARKS[check.state]:<6} {check.name}{detail}")
        holds_breath = scan.plan.kind == "volume"
        match scan.phase:
            case Phase.PREPARING:
                checks = scan.prepare_checks
                passed = sum(check.state == "passed" for check in checks)
                running = [check for check in checks if check.state == "running"]
                note = ", ".join(check.detail or check.name for check in running)
                self._draw("Preparing", passed, len(checks), note)
            case Phase.READY:
                self.close()
            case Phase.COUNTDOWN:
                self.close()
                seconds = max(1, math.ceil(scan.countdown_left_s or 0))
                cue = "Breathe in." if holds_breath else "Breathe normally."
                self._say_once(("countdown", seconds), f"Laser emission in {seconds} s. {cue}")
            case Phase.ACQUIRING:
                cue = "Hold your breath." if holds_breath else "Breathe normally."
                self._say_once(scan.phase, f"LASERS ON. {cue}")
                self._show_frames("Acquiring", scan)
            case Phase.SAVING | Phase.DONE:
                if Phase.ACQUIRING in self._said:
                    self._say_once("over", "The scan is over." + " Breathe." * holds_breath)
                    self._show_frames("Saving", scan)

    def _show_frames(self, label: str, scan: ScanStatus) -> None:
        note = f"{scan.frames} of {scan.frames_planned} frames"
        if scan.acquiring_left_s:
            note += f", {math.ceil(scan.acquiring_left_s)} s left"
        self._draw(label, scan.frames, scan.frames_planned, note)
        step = scan.frames * _STEPS_IN_A_LOG // max(1, scan.frames_planned)
        if step and not stderr.is_interactive:
            self._say_once(("frames", step), f"  [{'#' * step:.<{_STEPS_IN_A_LOG}}] {note}")

    def _draw(self, label: str, done: int, total: int, note: str) -> None:
        self._progress.update(
            self._task, description=label, completed=done, total=total or 1, note=printable(note)
        )
        self._progress.start()
        self._progress.refresh()

    def _say_once(self, key: object, line: str) -> None:
        if key not in self._said:
            self._said.add(key)
            stderr.print(printable(line))
