"""Capture by digitisers that record on board. While the light is on, only labels are stored."""

import math
import os
from collections.abc import Callable
from functools import partial

from ringscan_acquisition.control.make_safe import DEADLINE_S
from ringscan_acquisition.control.station import DISK, Station
from ringscan_acquisition.control.worker import outlast, wait_for, wait_for_all
from ringscan_acquisition.onboard import counts
from ringscan_acquisition.onboard.collection import Collection
from ringscan_acquisition.onboard.labeller import Labeller
from ringscan_acquisition.onboard.notes import Arming, Ending, Notes, UnitNote, last_armed_file
from ringscan_acquisition.onboard.rescue import rescue
from ringscan_acquisition.phases import Outcome
from ringscan_acquisition.scan.recorder import DISK_PATIENCE_S, stalled_disk
from ringscan_acquisition.scan.state import Capturing, Scan
from ringscan_acquisition.trouble import Trouble
from ringscan_drivers.roles import Block, Capture
from ringscan_storage.files import replace_file
from ringscan_storage.layout import FrameLabels, SkinPulse

_BURST_MARGIN_S = 2.0


class OnBoard(Capturing):
    assembler = Labeller
    start_up = staticmethod(rescue)

    def __init__(self, station: Station, scan: Scan) -> None:
        self._station, self._scan, self._notes = station, scan, Notes(scan.path)
        self._collection: Collection | None = None
        self._labelled = 0

    @property
    def on_board(self) -> tuple[int, float | None]:
        return self._labelled, self._collection.downloaded if self._collection else None

    def arm(self, capture: Capture) -> None:
        station, scan, loop, notes = self._station, self._scan, self._station.loop, self._notes
        units = list(zip(station.hardware.digitisers, station.recorders, strict=True))
        arming = Arming(
            samples=capture.samples,
            bed_empty=scan.bed_empty,
            units=[
                UnitNote(name=worker.name, layout=driver.layout(capture), elements=elements)
                for (worker, driver), elements in zip(
                    units, station.rig.unit_elements(), strict=True
                )
            ],
        )
        pointer = partial(replace_file, last_armed_file(station.state_dir), os.fsencode(scan.path))
        wait_for(loop, station.store.run(partial(notes.begin, arming)))
        wait_for(loop, station.records.run(pointer))

        shares = [0.0] * len(units)

        def describe(unit: int, share: float) -> None:
            shares[unit] = share
            if scan.checks["armed"].state == "running":
                scan.describe("armed", f"loading firmware, {100 * sum(shares) / len(shares):.0f} %")

        def arm_unit(unit: int, _: object) -> None:
            worker, driver = units[unit]
            driver.initialise(capture, lambda share: loop.post(partial(describe, unit, share)))
            driver.arm(capture)
            driver.bequeath(notes.unit_folder(worker.name), scan.plan.duration_s + _BURST_MARGIN_S)

        jobs = [worker.do(partial(arm_unit, unit)) for unit, (worker, _) in enumerate(units)]
        loop.until(
            lambda: all(job.done for job in jobs)
        )  # A driver gives up on a load that stalls.
        wait_for_all(loop, *jobs)
        scan.describe("armed", "recording on board")

    def write(self, blocks: list[Block], labels: FrameLabels) -> None:
        self._notes.add(labels)
        self._labelled += 1

    def sync(self) -> None:
        self._notes.sync()

    def ignore_triggers(self) -> None:
        station = self._station

        def disarm(unit: int, _: object) -> None:
            driver, name = station.recorders[unit], station.hardware.digitisers[unit].name
            driver.disarm()
            driver.bequeath(self._notes.unit_folder(name), 0)

        units = enumerate(station.hardware.digitisers)
        wait_for_all(station.loop, *(unit.do(partial(disarm, n)) for n, unit in units))

    def bring_home(
        self, pulses: list[SkinPulse], ended_s: float, close: Callable[[], None]
    ) -> None:
        station, labeller, spare = self._station, self._scan.assembler, True
        if isinstance(labeller, Labeller) and labeller.burst.begun:
            spare = self._download(labeller, pulses, ended_s)
        else:
            jobs = [unit.do(lambda it: it.disarm()) for unit in station.hardware.digitisers]
            outlast(station.loop, *jobs, timeout_s=DEADLINE_S)
        close()
        # Only once the scan is closed are the downloads a spare copy.
        if spare and DISK not in station.reported:
            outlast(station.loop, station.store.run(self._notes.discard), timeout_s=DISK_PATIENCE_S)

    def _download(self, labeller: Labeller, pulses: list[SkinPulse], ended_s: float) -> bool:
        """True if every frame has been stored."""
        station, scan, loop = self._station, self._scan, self._station.loop
        self._collection = collection = Collection(station, self._notes)
        sent = labeller.triggers_sent(ended_s)
        cut = None if scan.whole else scan.ending or labeller.trouble or stalled_disk()
        ending = Ending(
            outcome=cut.outcome if cut else Outcome.COMPLETED,
            attributes=scan.attributes() | {"reason": cut and str(cut)},
            skin_pulses=pulses,
            fewest_triggers=sent[0],
            most_triggers=sent[-1],
        )
        outlast(
            loop, station.store.run(partial(self._notes.end, ending)), timeout_s=DISK_PATIENCE_S
        )
        if ended_s == math.inf:
            # Units that were stopped amid a burst would each count differently.
            left_s = labeller.burst.latest_s(-1) + _BURST_MARGIN_S - station.runtime.now_s()
            loop.despite_trouble_until(lambda: station.light.q_switches.on is False, left_s)
        collection.download(range(len(station.recorders)))
        try:
            scan.warnings += counts.doubt(collection.store(scan.recorder.writer, sent), sent)
        except Trouble as trouble:
            labeller.trouble = labeller.trouble or trouble
            scan.ending = _joined(scan.ending, trouble)
            return False
        return True


def _joined(first: Trouble | None, last: Trouble) -> Trouble:
    """The scan has failed, however it ended."""
    if first is None or first.cause == last.cause:
        return last
    remedy = first.remedy if first.latches else last.remedy
    return Trouble(first.device or last.device, f"{first.cause} {last.cause}", remedy)
