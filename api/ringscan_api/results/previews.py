"""The live cross-section. It is made once for all who watch, and only while somebody does."""

import asyncio
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import cast

from ringscan_acquisition.phases import Phase
from ringscan_acquisition.status import ScanStatus
from ringscan_api.documents import Snapshot
from ringscan_api.limits import PREVIEW_WAIT_S
from ringscan_api.results.imager import Imager
from ringscan_api.results.messages import LivePicture, NextSection
from ringscan_imaging.errors import ImagingError

logger = logging.getLogger(__name__)

_WATCHED_FOR_S = 3.0
_RETRY_S = 1.0


class Previews:
    def __init__(self, imager: Imager) -> None:
        self._imager = imager
        self._scan: ScanStatus | None = None
        self._newest: tuple[str, LivePicture] | None = None
        self._asked_s = -_WATCHED_FOR_S
        self._news = asyncio.Event()

    def observe(self, snapshot: Snapshot) -> None:
        self._scan = snapshot.scan
        self._announce()

    async def newer(self, scan_id: str, after: int) -> LivePicture | None:
        """Waits a moment for a picture of a later frame than `after`, unless the scan is over."""
        with suppress(TimeoutError):
            async with asyncio.timeout(PREVIEW_WAIT_S):
                while True:
                    running = self._scan and self._scan.id == scan_id and not self._scan.outcome
                    if running:
                        self._asked_s = time.monotonic()
                    if self._newest and self._newest[0] == scan_id:  # noqa: SIM102
                        if self._newest[1].frame > after:
                            return self._newest[1]
                    if not running:
                        break
                    await self._news.wait()
        return None

    async def run(self) -> None:
        complained_of = None
        while True:
            scan, watched = self._scan, time.monotonic() - self._asked_s < _WATCHED_FOR_S
            if not (scan and watched and scan.phase in (Phase.ACQUIRING, Phase.SAVING)):
                await self._news.wait()
                continue
            try:
                order = NextSection(Path(scan.path), scan.plan.wavelengths_nm[0])
                picture = cast(LivePicture | None, await self._imager.call(order))
            except ImagingError as error:
                if complained_of != scan.id:
                    complained_of = scan.id
                    logger.warning("A preview of %s failed: %s", scan.id, error)
                await asyncio.sleep(_RETRY_S)
                continue
            if picture:
                self._newest = scan.id, picture
                self._announce()

    def _announce(self) -> None:
        self._news.set()
        self._news.clear()
