"""The rig's fault. It lasts, across restarts too, until an operator resets it."""

import uuid
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from ringscan_acquisition.control.worker import Job, Worker
from ringscan_acquisition.status import Fault, Frozen
from ringscan_acquisition.trouble import Trouble
from ringscan_drivers.runtime import Runtime
from ringscan_storage.files import replace_file, sync_folders

_THEN_RESET = " Then reset."


class _Stored(Frozen):
    fault: Fault
    kinds: set[tuple[str | None, str]]


class Latch:
    def __init__(self, state_dir: Path, runtime: Runtime, writer: Worker) -> None:
        self._path = state_dir / "fault.json"
        self._runtime = runtime
        self._writer = writer
        self.fault: Fault | None = None
        self._kinds: set[tuple[str | None, str]] = set()

    @property
    def devices(self) -> set[str | None]:
        """Each that has added to the fault."""
        return {device for device, _ in self._kinds}

    def load(self) -> None:
        try:
            stored = _Stored.model_validate_json(self._path.read_bytes())
            self.fault, self._kinds = stored.fault, stored.kinds
        except FileNotFoundError:
            pass
        except (OSError, ValidationError):
            cause = f"A fault was latched, and its record, {self._path}, cannot be read."
            self.add(Trouble(None, cause, "Check the rig."))

    def add(self, trouble: Trouble) -> None:
        """The first cause stays first. Another kind is added, as it may be the graver."""
        if trouble.kind in self._kinds:
            return
        self._kinds.add(trouble.kind)
        device, cause, remedy = trouble.device, trouble.cause, trouble.remedy
        if first := self.fault:
            device = first.device or device
            cause = f"{first.cause} {cause}"
            earlier = first.remedy.removesuffix(_THEN_RESET)
            remedy = earlier if remedy in earlier else f"{remedy} {earlier}"
        self.fault = Fault(
            id=uuid.uuid4().hex,
            device=device,
            cause=cause,
            remedy=remedy + _THEN_RESET,
            latched_utc=self._runtime.now_utc(),
        )
        self._save()

    def erase(self) -> Job[None]:
        """The first half of a reset. Follow it with `clear`, or with `keep` if trouble came."""

        def erase() -> None:
            self._path.unlink(missing_ok=True)
            sync_folders([self._path.parent])

        return self._writer.run(erase)

    def clear(self) -> None:
        self.fault, self._kinds = None, set()

    def keep(self) -> None:
        self._save()

    def _save(self) -> None:
        if self.fault:
            self._writer.run(
                partial(
                    replace_file,
                    self._path,
                    _Stored(fault=self.fault, kinds=self._kinds).model_dump_json().encode(),
                )
            )
