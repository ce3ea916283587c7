"""Where scans go. Every call may block, so only the disk threads make them."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ringscan_acquisition.rig import Rig
from ringscan_storage.recover import Recovery, recover_scans
from ringscan_storage.writer import ScanWriter


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.path).free

    def recover(self) -> list[Recovery]:
        return recover_scans(self.path)

    def create(
        self, path: Path, rig: Rig, frames: int, attributes: Mapping[str, Any]
    ) -> ScanWriter:
        x_mm, y_mm = rig.ring.element_positions_mm()
        return ScanWriter.create(
            path,
            frames_planned=frames,
            samples=rig.sampling.samples,
            element_x_mm=x_mm,
            element_y_mm=y_mm,
            attributes=attributes,
        )
