"""Every byte to and from each device, in a file of its own, for support.

A device's thread only appends to a queue in memory. One other thread does all the writing, so a
slow or full disk loses lines and delays nothing.
"""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal

from ringscan_drivers.errors import LinkError
from ringscan_drivers.links import Link, LinkOpener, Port
from ringscan_drivers.settings import DeviceSettings, DigitiserSettings

MAX_FILE_BYTES = 2_000_000
MAX_WAITING = 5000
_MAX_LINE_BYTES = 512
_ONE_LINE_S = 0.005
"""A serial reply comes in pieces. Those this close together share a line."""
_WRITE_EVERY_S = 0.25

log = logging.getLogger(__name__)

_Mark = Literal[">", "<", "#"]


class WireLog:
    def __init__(self, folder: Path, devices: Iterable[DeviceSettings]) -> None:
        self._logs = {one.address: _DeviceLog(folder, one) for one in devices if one.address}
        self._closing = threading.Event()
        self._writer = threading.Thread(name="wire log", target=self._write, daemon=True)
        self._writer.start()

    def around(self, open_link: LinkOpener) -> LinkOpener:
        def open_logged(port: Port) -> Link:
            device_log = self._logs.get(port.address)
            return _LoggedLink(open_link, port, device_log) if device_log else open_link(port)

        return open_logged

    def close(self, timeout_s: float = 0.5) -> None:
        """Write the last lines, unless the disk takes longer than this."""
        self._closing.set()
        self._writer.join(timeout_s)

    def _write(self) -> None:
        last = False
        while not last:
            last = self._closing.wait(_WRITE_EVERY_S)
            for device_log in self._logs.values():
                device_log.write_waiting()


class _DeviceLog:
    def __init__(self, folder: Path, device: DeviceSettings) -> None:
        # What a digitiser sends is a patient's data, so only its size is kept. A SonixDAQ's
        # samples go by file.
        self._sizes_only = isinstance(device, DigitiserSettings) and device.driver != "sonixdaq"
        self._path = folder / f"{device.name}.log"
        self._waiting: deque[tuple[float, _Mark, bytes, int]] = deque()
        self._lost = self._lost_and_noted = 0
        self._failing = False

    def add(self, mark: _Mark, data: bytes) -> None:
        if len(self._waiting) >= MAX_WAITING:
            self._lost += 1
            return
        shown = b"" if mark == "<" and self._sizes_only else data[:_MAX_LINE_BYTES]
        self._waiting.append((time.time(), mark, shown, len(data)))

    def note(self, text: str) -> None:
        self.add("#", text.encode("ascii", errors="backslashreplace"))

    def write_waiting(self) -> None:
        lines = self._take_lines()
        if lost := self._lost - self._lost_and_noted:
            self._lost_and_noted += lost
            note = f"{lost} entries were lost, since the disk was slow".encode()
            lines.append(_line(time.time(), "#", note, len(note)))
        if not lines:
            return
        try:
            if self._failing:
                note = b"entries were lost, since this file could not be written"
                lines.insert(0, _line(time.time(), "#", note, len(note)))
            self._append(lines)
        except OSError as error:
            if not self._failing:
                log.warning("The wire log %s cannot be written: %s", self._path, error)
            self._failing = True
        else:
            self._failing = False

    def _take_lines(self) -> list[bytes]:
        joined: list[tuple[float, _Mark, bytes, int]] = []
        last_s = 0.0
        for _ in range(len(self._waiting)):
            time_s, mark, shown, size = entry = self._waiting.popleft()
            goes_on = (
                bool(joined) and mark == joined[-1][1] == "<" and time_s - last_s < _ONE_LINE_S
            )
            if goes_on and len(joined[-1][2] + shown) <= _MAX_LINE_BYTES:
                first_s, _mark, before, size_before = joined.pop()
                entry = (first_s, mark, before + shown, size_before + size)
            joined.append(entry)
            last_s = time_s
        return [_line(*entry) for entry in joined]

    def _append(self, lines: list[bytes]) -> None:
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        waiting = deque(lines)
        while True:
            with open(self._path, "ab", opener=partial(os.open, mode=0o600)) as file:
                room = MAX_FILE_BYTES - file.tell()
                while waiting and (room := room - len(waiting[0])) >= 0:
                    file.write(waiting.popleft())
            if not waiting:
                return
            self._path.replace(self._path.with_suffix(".older.log"))


def _line(time_s: float, mark: _Mark, shown: bytes, size: int) -> bytes:
    stamp = datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds")
    # Escaped, so that a device can neither forge a line nor drive a terminal.
    text = shown.decode("latin-1").encode("unicode_escape").decode("ascii")
    rest = f"[{size - len(shown)} bytes not kept]" if size > len(shown) else ""
    return f"{stamp.replace('+00:00', 'Z')} {mark} {text}{rest}\n".encode("ascii")


class _LoggedLink:
    def __init__(self, open_link: LinkOpener, port: Port, device_log: _DeviceLog) -> None:
        self._log = device_log
        try:
            self._link = open_link(port)
        except LinkError as error:
            self._log.note(error.cause)
            raise
        self._log.note(f"opened {port}")

    def write(self, data: bytes) -> None:
        self._log.add(">", data)
        try:
            self._link.write(data)
        except LinkError as error:
            self._log.note(error.cause)
            raise

    def read(self, timeout_s: float) -> bytes:
        try:
            data = self._link.read(timeout_s)
        except LinkError as error:
            self._log.note(error.cause)
            raise
        if data:
            self._log.add("<", data)
        return data

    def close(self) -> None:
        self._link.close()
        self._log.note("closed")
