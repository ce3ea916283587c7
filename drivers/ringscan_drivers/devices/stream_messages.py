"""The messages of the `stream` protocol, as docs/reference/digitiser-protocol.md gives them."""

import json
import struct
from enum import IntEnum
from typing import NamedTuple

from ringscan_drivers.errors import LinkError

_HEADER = struct.Struct("<4sIIIQ")
_MAX_REPLY_BYTES = 4096


class Kind(IntEnum):
    REPLY = 1
    BLOCK = 2
    HEARTBEAT = 3
    OVERFLOW = 4


_KINDS = {kind.value: kind for kind in Kind}


class Message(NamedTuple):
    kind: Kind
    trigger_count: int
    clock_s: float
    payload: bytearray


def request(request_id: int, command: str, **fields: float) -> bytes:
    return json.dumps({"id": request_id, "command": command, **fields}).encode("ascii") + b"\n"


def take_message(buffer: bytearray, block_bytes: int) -> Message | None:
    """Removes the first whole message from the buffer. Raises LinkError for a damaged one."""
    if len(buffer) < _HEADER.size:
        return None
    magic, kind, trigger_count, size, clock_ns = _HEADER.unpack_from(buffer)
    if magic != b"RSDQ" or kind not in _KINDS:
        raise LinkError(f"sent a damaged message (it starts {bytes(buffer[:8]).hex(' ')})")
    if kind == Kind.BLOCK and not 0 < size == block_bytes:
        raise LinkError(f"sent a damaged message (a block of {size} bytes, not {block_bytes})")
    if kind != Kind.BLOCK and size > _MAX_REPLY_BYTES:
        raise LinkError(f"sent a damaged message (a reply of {size} bytes)")
    end = _HEADER.size + size
    if len(buffer) < end:
        return None
    payload = buffer[_HEADER.size : end]
    del buffer[:end]
    return Message(_KINDS[kind], trigger_count, clock_ns / 1e9, payload)
