"""Hands a scan's frames to the disk threads, and notices when the disk falls behind."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ringscan_acquisition.control.station import DISK, Station
from ringscan_acquisition.control.worker import Job
from ringscan_acquisition.phases import Outcome
from ringscan_acquisition.trouble import Trouble
from ringscan_drivers.roles import Block
from ringscan_storage.layout import FrameLabels, SkinPulse
from ringscan_storage.writer import ScanWriter

if TYPE_CHECKING:
    from ringscan_acquisition.scan.state import Capturing

MAX_BACKLOG_BYTES = 300_000_000
WRITE_STALL_S = 3.0
SYNC_STALL_S = 6.0
DISK_PATIENCE_S = 30.0


class Recorder:
    def __init__(
        self, station: Station, path: Path, frames_planned: int, capture: "Capturing"
    ) -> None:
        self._capture = capture
        self._station = station
        self._path = path
        self._frames_planned = frames_planned
        self._writer: ScanWriter | None = None
        self._backlog: deque[tuple[Job[None], float]] = deque()
        self._sync: Job[None] | None = None
        self._sync_s = 0.0

    @property
    def frames(self) -> int:
        return self._writer.frames if self._writer else 0

    def create(self, attributes: Mapping[str, Any]) -> Job[None]:
        def create() -> None:
            rig, frames = self._station.rig, self._frames_planned
            self._writer = self._station.folder.create(self._path, rig, frames, attributes)

        return self._station.store.run(create)

    def update(self, attributes: Mapping[str, Any]) -> Job[None]:
        return self._station.store.run(partial(self.writer.update_attributes, attributes))

    def append(self, blocks: list[Block], labels: FrameLabels) -> None:
        """Every frame is kept, however far behind the disk is: `tick` ends the light instead."""
        write = partial(self._capture.write, blocks, labels)
        # While a backlog is written, the drive would stand idle from each sync to the next tick.
        job = self._station.store.run(write, lambda _: self._sync_if_due(since_last_s=0))
        self._backlog.append((job, self._station.runtime.now_s()))

    def tick(self) -> None:
        station, backlog = self._station, self._backlog
        now_s = station.runtime.now_s()
        while backlog and backlog[0][0].done:
            backlog.popleft()
        self._sync_if_due(now_s - self._sync_s)
        if (
            len(backlog) * station.rig.frame_bytes > MAX_BACKLOG_BYTES
            or (backlog and now_s - backlog[0][1] > WRITE_STALL_S)
            or (self._syncing and now_s - self._sync_s > SYNC_STALL_S)
        ):
            raise stalled_disk()

    def finish(
        self, outcome: Outcome, attributes: Mapping[str, Any], pulses: Sequence[SkinPulse]
    ) -> Job[None]:
        def finish() -> None:
            if self._writer:
                self._writer.finish(outcome.value, attributes, pulses)

        return self._station.store.run(finish)

    @property
    def writer(self) -> ScanWriter:
        if self._writer is None:
            raise RuntimeError("The scan's folder has not been made.")
        return self._writer

    @property
    def _syncing(self) -> bool:
        return self._sync is not None and not self._sync.done

    def _sync_if_due(self, since_last_s: float) -> None:
        if not self._syncing and self.writer.sync_is_due(since_last_s):
            self._sync = self._station.syncer.run(self._capture.sync)
            self._sync_s = self._station.runtime.now_s()


def stalled_disk() -> Trouble:
    return Trouble(
        DISK,
        "The disk is not keeping up: it has stalled, or the computer is too busy.",
        "Close other programs, or choose a faster data folder.",
    )
