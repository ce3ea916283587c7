"""Serves one digitiser unit to ringscan, in the protocol of docs/reference/digitiser-protocol.md.

Leave this file as it is, and put your digitiser's calls in digitiser.py. Start it with
`python sender.py 5600`. It needs only the standard library.
"""

import contextlib
import json
import select
import socket
import struct
import sys
import time
from typing import Any

from digitiser import Digitiser

REPLY, BLOCK, HEARTBEAT, OVERFLOW = 1, 2, 3, 4
SETTINGS = ("samples", "sample_rate_hz", "first_sample_s", "gain_db", "max_triggers")


class Session:
    def __init__(self, connection: socket.socket, unit: Digitiser) -> None:
        self.connection, self.unit = connection, unit
        self.count = self.max_triggers = 0

    def run(self) -> None:
        pending, beat_s = b"", 0.0
        while True:
            self.send_blocks()
            if time.monotonic() >= beat_s:
                self.send(HEARTBEAT, self.unit.clock_ns())
                beat_s = time.monotonic() + 0.1
            if select.select([self.connection], [], [], 0.002)[0]:
                if not (data := self.connection.recv(4096)):
                    return
                *lines, pending = (pending + data).split(b"\n")
                for line in lines:
                    reply = json.dumps(self.answer(json.loads(line))).encode()
                    self.send(REPLY, self.unit.clock_ns(), reply)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        reply = {"id": request["id"]}
        if request["command"] == "identify":
            return reply | {"identity": self.unit.identity, "channels": self.unit.channels}
        if request["command"] not in ("arm", "disarm"):
            return reply | {"error": "There is no such command."}
        self.unit.disarm()
        self.send_blocks()  # The last ones go ahead of the reply.
        self.count = self.max_triggers = 0
        if request["command"] == "disarm":
            return reply | {"armed": False}
        try:
            held = self.unit.arm({name: request[name] for name in SETTINGS})
        except ValueError as error:
            return reply | {"error": str(error)}
        self.max_triggers = request["max_triggers"]
        return reply | held

    def send_blocks(self) -> None:
        for trigger_ns, samples in self.unit.poll():
            if self.count < self.max_triggers:
                self.count += 1
                self.send(OVERFLOW if samples is None else BLOCK, trigger_ns, samples or b"")

    def send(self, kind: int, clock_ns: int, payload: bytes = b"") -> None:
        header = struct.pack("<4sIIIQ", b"RSDQ", kind, self.count, len(payload), clock_ns)
        self.connection.sendall(header + payload)


def main(port: int) -> None:
    unit = Digitiser()
    # The protocol has no password, so only this computer may connect.
    with socket.create_server(("127.0.0.1", port)) as server:
        while True:
            connection, _ = server.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with connection, contextlib.suppress(ConnectionError, json.JSONDecodeError):
                Session(connection, unit).run()
            unit.disarm()


if __name__ == "__main__":
    main(int(sys.argv[1]))
