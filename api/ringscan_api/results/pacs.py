"""Sends the PACS queue between scans, in a process that is killed when the next scan begins."""

import asyncio
import logging
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from subprocess import PIPE

from ringscan_acquisition.phases import Phase
from ringscan_api.documents import Snapshot
from ringscan_api.results.shelf import SHELF
from ringscan_api.study.errors import StudyError, as_study_errors
from ringscan_api.study.folder import Study
from ringscan_api.study.transfers import log_transfers
from ringscan_drivers.priority import lower_priority
from ringscan_imaging.pacs.outbox import Outbox, PacsError, Transfer

logger = logging.getLogger(__name__)

_LOOK_EVERY_S = 1.0
_AFTER_A_FAULT_S = 60.0


class PacsSender:
    def __init__(self, study: Study) -> None:
        self._study, self._outbox = study, Outbox(study.data_dir)
        self._busy, self._gave_way = True, False
        self._under_way: str | None = None
        self._ended: list[str] = []
        self._child: subprocess.Popen[bytes] | None = None

    def observe(self, snapshot: Snapshot) -> None:
        scan = snapshot.scan
        running = scan.id if scan and scan.phase is not Phase.DONE else None
        imaging = bool(scan and (scan.quick_look.pending or scan.reconstruction.pending))
        self._busy = snapshot.rig.starting or imaging or running is not None
        if self._busy and self._child:
            self._gave_way = True
            self._child.kill()
        just_ended = scan and scan.id == self._under_way and not running
        if scan and just_ended and (scan.outcome, scan.plan.purpose) == ("completed", "patient"):
            self._ended.append(Path(scan.path).name)
        self._under_way = running

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            try:
                if await asyncio.to_thread(self._has_work) and not self._busy:
                    await self._send()
            except (PacsError, StudyError, OSError) as error:
                logger.error("Nothing can be sent to the PACS. %s", error)
                await asyncio.sleep(_AFTER_A_FAULT_S)

    def _has_work(self) -> bool:
        self._outbox.tidy()
        destination = self._outbox.destination()
        minutes = destination.automatic_after_minutes if destination else None
        while self._ended:
            if minutes is not None:
                due_utc = datetime.now(UTC) + timedelta(minutes=minutes)
                scan = self._ended[0]
                self._outbox.add(
                    Transfer(scan=scan, corrections=0, automatic=True, due_utc=due_utc)
                )
            del self._ended[0]
        return bool(destination and not self._busy and self._outbox.due())

    async def _send(self) -> None:
        folders = map(str, (self._outbox.data_dir, self._outbox.data_dir / SHELF))
        command = [sys.executable, "-P", "-m", "ringscan_imaging.pacs", *folders]
        # The child ends when this pipe closes, so it cannot outlive a service that is killed.
        theirs, ours = os.pipe()
        try:
            with subprocess.Popen(command, stdin=theirs, stdout=PIPE, stderr=PIPE) as child:
                try:
                    self._child, self._gave_way = child, False
                    lower_priority(child.pid)
                    printed, complaint = await asyncio.to_thread(child.communicate)
                finally:
                    self._child = None
                    child.kill()
        finally:
            os.close(theirs)
            os.close(ours)
        results = [Transfer.model_validate_json(line) for line in printed.split(b"\n")[:-1]]
        with as_study_errors():
            await asyncio.to_thread(log_transfers, self._study, results)
        for result in results:
            level = logging.WARNING if result.error else logging.INFO
            logger.log(level, "PACS: %s is %s. %s", result.scan, result.state, result.error or "")
        if child.returncode and not self._gave_way:
            last_words = complaint.decode(errors="replace").strip().splitlines()[-1:]
            raise PacsError(" ".join([f"The sender ended with {child.returncode}.", *last_words]))
