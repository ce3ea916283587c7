"""While the light is on, only labels reach the disk."""

from pathlib import Path

from ringscan_acquisition.control.station import Station
from ringscan_acquisition.onboard.collection import Collection
from ringscan_acquisition.onboard.notes import Notes
from ringscan_acquisition.scan.recorder import Recorder
from ringscan_drivers.roles import Block
from ringscan_storage.layout import FrameLabels
from ringscan_storage.writer import ScanWriter


class OnBoardRecorder(Recorder):
    def __init__(self, station: Station, path: Path, frames_planned: int) -> None:
        super().__init__(station, path, frames_planned)
        self.notes = Notes(path)
        self.collection: Collection | None = None
        self.labelled = 0
        self.keeps_downloads = False

    def _write(self, writer: ScanWriter, blocks: list[Block], labels: FrameLabels) -> None:
        self.notes.add(labels)
        self.labelled += 1

    def _make_durable(self) -> None:
        self.notes.sync()
