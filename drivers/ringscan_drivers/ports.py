"""Links to real ports: pyserial, pyvisa and plain TCP."""

import logging
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import pyvisa
import serial
from pyvisa.constants import Parity, StatusCode
from pyvisa.resources import MessageBasedResource, SerialInstrument

from ringscan_drivers.errors import LinkError
from ringscan_drivers.links import Link, Port

_OPEN_TIMEOUT_S = 1.0
_WRITE_TIMEOUT_S = 0.5
_POLL_S = 0.01
_MAX_READ_BYTES = 4096

log = logging.getLogger(__name__)


def open_link(port: Port) -> Link:
    kinds: dict[str, type[_SerialLink | _VisaLink | _TcpLink]] = {
        "serial": _SerialLink,
        "visa": _VisaLink,
        "tcp": _TcpLink,
    }
    with _as_link_error(f"cannot be opened at {port.address}"):
        return kinds[port.transport](port)


@contextmanager
def _as_link_error(what: str = "lost its connection") -> Iterator[None]:
    # A vanished port raises SerialException, OSError, termios.error or, in pyvisa-py, Exception.
    try:
        yield
    except Exception as error:
        raise LinkError(f"{what} ({error})") from error


@contextmanager
def _closing() -> Iterator[None]:
    try:
        with _as_link_error("did not close cleanly"):
            yield
    except LinkError as error:
        log.info("A port %s", error)


class _SerialLink:
    def __init__(self, port: Port) -> None:
        self._serial = serial.serial_for_url(
            port.address,
            baudrate=port.baud,
            bytesize=port.data_bits,
            parity=serial.PARITY_ODD if port.parity == "odd" else serial.PARITY_NONE,
            timeout=_POLL_S,  # Never changed: that would set the whole port up again, mid-reply.
            write_timeout=_WRITE_TIMEOUT_S,
            exclusive=True,
        )

    def write(self, data: bytes) -> None:
        with _as_link_error():
            self._serial.write(data)

    def read(self, timeout_s: float) -> bytes:
        deadline_s = time.perf_counter() + timeout_s
        data = b""
        with _as_link_error():
            while not data and time.perf_counter() < deadline_s:
                data = self._serial.read(1)
            # On socket://, in_waiting is only ever 0 or 1.
            while len(data) < _MAX_READ_BYTES and (waiting := self._serial.in_waiting):
                data += self._serial.read(waiting)
        return data

    def close(self) -> None:
        with _closing():
            self._serial.close()


class _VisaLink:
    # VISA drops what it has read when it times out, and pyvisa-py times out by the wall clock.
    # Single bytes and short waits avoid both.

    def __init__(self, port: Port) -> None:
        resource = pyvisa.ResourceManager().open_resource(
            port.address, open_timeout=round(_OPEN_TIMEOUT_S * 1000)
        )
        if not isinstance(resource, MessageBasedResource):
            resource.close()
            raise TypeError("it is not a message-based VISA resource")
        self._resource = resource
        if isinstance(resource, SerialInstrument):
            resource.baud_rate = port.baud
            resource.data_bits = port.data_bits
            resource.parity = Parity[port.parity]

    def write(self, data: bytes) -> None:
        with _as_link_error():
            self._resource.timeout = _WRITE_TIMEOUT_S * 1000
            self._resource.write_raw(data)

    def read(self, timeout_s: float) -> bytes:
        deadline_s = time.perf_counter() + timeout_s
        data = b""
        with _as_link_error():
            self._resource.timeout = _POLL_S * 1000
            while not data.endswith(b"\n") and len(data) < _MAX_READ_BYTES:
                try:
                    data += self._resource.read_bytes(1)
                except pyvisa.VisaIOError as error:
                    if error.error_code != StatusCode.error_timeout:
                        raise
                    if data or time.perf_counter() >= deadline_s:
                        break
        return data

    def close(self) -> None:
        with _closing():
            self._resource.close()


class _TcpLink:
    def __init__(self, port: Port) -> None:
        url = urlsplit(port.address)
        if url.scheme != "tcp" or not url.hostname or not url.port:
            raise ValueError("the address must look like tcp://HOST:PORT")
        self._socket = socket.create_connection((url.hostname, url.port), _OPEN_TIMEOUT_S)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._buffer = memoryview(bytearray(1 << 20))

    def write(self, data: bytes) -> None:
        with _as_link_error():
            self._socket.settimeout(_WRITE_TIMEOUT_S)
            self._socket.sendall(data)

    def read(self, timeout_s: float) -> bytes:
        with _as_link_error():
            self._socket.settimeout(max(timeout_s, 0))
            try:
                size = self._socket.recv_into(self._buffer)
            except (TimeoutError, BlockingIOError):
                return b""
            if size == 0:
                raise ConnectionError("closed by the device")
        return bytes(self._buffer[:size])

    def close(self) -> None:
        self._socket.close()
