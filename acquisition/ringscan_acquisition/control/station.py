"""The parts that every procedure works with, and the one path that all trouble takes."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ringscan_acquisition.control.data_folder import DataFolder
from ringscan_acquisition.control.hardware import Hardware
from ringscan_acquisition.control.latch import Latch
from ringscan_acquisition.control.ledger import Ledger
from ringscan_acquisition.control.light import Light
from ringscan_acquisition.control.loop import Event, Loop
from ringscan_acquisition.control.make_safe import DEADLINE_S, MakeSafe
from ringscan_acquisition.control.monitor import Monitor
from ringscan_acquisition.control.water import Water
from ringscan_acquisition.control.worker import DiskWorker, Job, Worker
from ringscan_acquisition.rig import Rig
from ringscan_acquisition.trouble import FalseMeter, SignOfLight, Trouble, internal_error
from ringscan_acquisition.wiring import Drivers
from ringscan_drivers.abilities import sweep_evidence
from ringscan_drivers.runtime import Runtime

log = logging.getLogger(__name__)

DISK = "disk"
_FREE_SPACE_S = 2.0


class Station:
    def __init__(
        self,
        rig: Rig,
        drivers: Drivers,
        runtime: Runtime,
        state_dir: Path,
        folder: DataFolder,
        *,
        on_tick: Event,
        on_step: Event,
        on_trouble: Callable[[Trouble], None],
    ) -> None:
        self.rig, self.runtime, self.folder, self.state_dir = rig, runtime, folder, state_dir
        self.recorders = drivers.recorders
        """Each is for its own digitiser's thread."""
        self.sweep_evidence = sweep_evidence(drivers.stage)
        self._on_tick, self._on_trouble = on_tick, on_trouble
        self.loop = loop = Loop(
            runtime, on_tick=self._tick, on_step=on_step, on_trouble=self.report
        )
        self.hardware = hardware = Hardware.of(rig, drivers, runtime, loop, self.report)
        warmup_s = max(laser.warmup_s for laser in rig.lasers)
        self.light = light = Light(warmup_s, runtime, loop, hardware)
        water = Water(rig, runtime.now_s(), drivers.thermometer)
        self.monitor = Monitor(rig, runtime, hardware, light, water, self.report)
        self.safety = MakeSafe(runtime, hardware, light, self.monitor, self.report)
        # Three threads, so that neither an fsync nor a stalled data disk holds up the others.
        self.store = DiskWorker(DISK, runtime, loop, self.report)
        self.syncer = DiskWorker(DISK, runtime, loop, self.report)
        self.records = DiskWorker("ledger", runtime, loop, self.report)
        self.calculator = Worker("exposure report", runtime, loop, self.report)
        self.latch = Latch(state_dir, runtime, self.records)
        self.ledger = Ledger(state_dir, runtime, self.records, rig.simulated)
        self.free_bytes: int | None = None
        self._free_space: Job[int] | None = None
        self._free_space_s = -math.inf
        self.reported: set[str] = set()
        """Devices whose trouble has been acted on since the last reset began."""
        self.reconnecting = self.exiting = False

    def start(self) -> None:
        """The first thing that any device hears is a stop. The digitisers are started later."""
        self.safety.begin(keep_lamps=False)
        for worker in (
            *(one for one in self.hardware.workers() if one not in self.hardware.digitisers),
            self.store,
            self.syncer,
            self.records,
            self.calculator,
        ):
            worker.start()
        self.latch.load()
        if unsettled := self.ledger.load():
            self.latch.add(unsettled)

    def report(self, trouble: Trouble) -> None:
        """A broken device fails at every look. Only the first failure is acted on."""
        device = trouble.device
        if isinstance(trouble, FalseMeter):
            self.ledger.doubt()
        if device is not None and trouble.latches:
            self.monitor.problems[device] = trouble.cause
            unplugged = any(
                it.name == device and not it.connected for it in self.hardware.workers()
            )
            if unplugged:
                self.monitor.forget(device)
            # What it confirmed before its link went down is no longer known.
            known = device in self.reported and not (
                unplugged and self.safety.has_confirmed(device)
            )
            if isinstance(trouble, SignOfLight):
                if self.monitor.listener is None and self.monitor.shutter_open is not False:
                    self.ledger.doubt()
            elif self.reconnecting or known:
                self.latch.add(trouble)
                self._on_trouble(trouble)
                return
            self.reported.add(device)
        self.trip(trouble)

    def trip(self, trouble: Trouble) -> None:
        """End the light, and then whatever procedure is running."""
        self.safety.begin(keep_lamps=self.light.lamps_on and not (trouble.latches or self.exiting))
        if trouble.latches:
            self.latch.add(trouble)
            log.warning("Fault: %s", trouble.in_full)
        self.loop.interruption = self.loop.interruption or trouble
        self._on_trouble(trouble)

    @contextmanager
    def catching_trouble(self) -> Iterator[None]:
        """However a procedure fails, the rig is made safe."""
        try:
            yield
        except Trouble as trouble:
            if self.loop.interruption is None:
                self.report(trouble)
            if self.loop.interruption is None:  # Its device had been reported before.
                self.trip(trouble)
        except Exception as error:  # noqa: BLE001  A bug must end the light too.
            self.trip(internal_error(error))

    def wait_until_safe(self) -> None:
        self.loop.despite_trouble_until(lambda: self.safety.settled, 2 * DEADLINE_S)
        self.latch.tick(all_stopped=self.safety.confirmed)

    def _tick(self) -> None:
        self.safety.tick()
        self.monitor.tick()
        self.latch.tick(all_stopped=self.safety.confirmed)
        self.ledger.tick(dark=self.light.dark)
        now_s, asked = self.runtime.now_s(), self._free_space
        if now_s - self._free_space_s > _FREE_SPACE_S and (asked is None or asked.done):
            self._free_space_s = now_s
            self._free_space = self.syncer.run(self.folder.free_bytes, self._note_free_space)
        self._on_tick()

    def _note_free_space(self, free_bytes: int) -> None:
        self.free_bytes = free_bytes
