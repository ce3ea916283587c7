"""Shows a running scan on standard error: a bar on a terminal, and plain lines in a log."""

import math

from rich.progress import BarColumn, Progress, TextColumn

from ringscan.cli.operate.describe import TEST_PULSE_DUE, plan_line
from ringscan.cli.output import stderr
from ringscan.text import printable
from ringscan_acquisition.phases import Phase
from ringscan_api.documents import Job, Scan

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

    def show(self, scan: Scan) -> None:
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
                if scan.test_pulse_due:
                    self._say_once("test pulse", TEST_PULSE_DUE)

    def show_job(self, label: str, job: Job) -> None:
        note = job.step or "Waiting"
        self._draw(label, round(100 * job.progress), 100, note)
        if job.pending and not stderr.is_interactive:
            bar = "#" * int(job.progress * _STEPS_IN_A_LOG)
            self._say_once((label, bar, note), f"  [{bar:.<{_STEPS_IN_A_LOG}}] {label}: {note}")

    def _show_frames(self, label: str, scan: Scan) -> None:
        done, note = scan.frames, f"{scan.frames} of {scan.frames_planned} frames"
        place = "disk"
        if scan.downloaded is not None and not scan.frames:
            place = label = "Downloading"
            done = round(scan.downloaded * scan.frames_planned)
            note = f"{100 * scan.downloaded:.0f} % downloaded from the digitisers"
        elif scan.frames_on_board is not None and not scan.frames:
            place, label, done = "on board", "Acquiring", scan.frames_on_board
            note = f"{done} of {scan.frames_planned} frames on board"
        if scan.acquiring_left_s:
            note += f", {math.ceil(scan.acquiring_left_s)} s left"
        self._draw(label, done, scan.frames_planned, note)
        step = done * _STEPS_IN_A_LOG // max(1, scan.frames_planned)
        if step and not stderr.is_interactive:
            self._say_once((place, step), f"  [{'#' * step:.<{_STEPS_IN_A_LOG}}] {note}")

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
