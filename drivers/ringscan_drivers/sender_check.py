"""Tests a program that speaks the `stream` protocol, rule by rule. It touches no other device."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import combinations, pairwise
from statistics import median
from typing import Any

from ringscan_drivers.abilities import Check
from ringscan_drivers.devices.stream_messages import Kind, Message, request, take_message
from ringscan_drivers.errors import DeviceError, LinkError
from ringscan_drivers.links import Link, LinkOpener, Port
from ringscan_drivers.roles import Capture
from ringscan_drivers.runtime import Runtime

_REPLY_S = 1.5
_LONGEST_SILENCE_S = 0.5
_LISTEN_S = 1.2
_TICK_RATE_TOLERANCE = 0.1
_LOOK_S = 0.05
_HELD_UP_S = 0.15
"""If one look takes this long, it was this program that stood still, and not the sender."""
_TIMING_TRIES = 5


def check_sender(
    address: str, capture: Capture, wait_s: float, open_link: LinkOpener, runtime: Runtime
) -> Iterator[Check]:
    """One check for each rule, until the first that is broken. The unit must get more than
    `capture.max_triggers` triggers within `wait_s` of being armed, three times over."""
    sender = _Sender(Port("tcp", address), capture, wait_s, open_link, runtime)
    rules: dict[str, Callable[[], None]] = {
        "It sends heartbeats, on a clock that counts nanoseconds.": sender.heartbeats,
        "It gives its identity and channels.": sender.identity,
        "It answers requests that come in pieces, or together.": sender.framing,
        "It refuses what it cannot do.": sender.refusals,
        "It sends a block for each trigger, and stops at max_triggers.": sender.blocks,
        "Arming again starts the count afresh, and disarming ends the blocks.": sender.rearming,
        "A new connection finds it disarmed.": sender.reconnecting,
    }
    try:
        for rule, test in rules.items():
            try:
                test()
            except DeviceError as error:
                yield Check("problem", f"The sender {error.cause}.", f"The rule: {rule}")
                return
            yield Check("note", rule)
    finally:
        sender.close()


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise DeviceError(cause)


class _Sender:
    def __init__(
        self, port: Port, capture: Capture, wait_s: float, open_link: LinkOpener, runtime: Runtime
    ) -> None:
        self._open = partial(open_link, port)
        self._capture = capture
        self._wait_s = wait_s
        self._runtime = runtime
        self._link: Link | None = None
        self._buffer = bytearray()
        self._heard: list[tuple[float, Message]] = []
        self._id = self._block_bytes = 0

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link, self._buffer = None, bytearray()

    def heartbeats(self) -> None:
        self._link = self._open()
        for _ in range(_TIMING_TRIES):
            self._heard, start_s = [], self._runtime.now_s()
            if self._listen(_LISTEN_S):
                break
        beats = [(at_s, one.clock_s) for at_s, one in self._heard if one.kind == Kind.HEARTBEAT]
        times_s = [start_s, *(at_s for at_s, _ in beats), self._runtime.now_s()]
        silence_s = max(b - a for a, b in pairwise(times_s))
        _require(silence_s < _LONGEST_SILENCE_S, f"sent no heartbeat for {silence_s:.2f} s")
        # Of every pair, so that one beat that a busy computer hears late decides nothing.
        rate = median(
            (b[1] - a[1]) / (b[0] - a[0]) for a, b in combinations(beats, 2) if b[0] > a[0]
        )
        _require(
            abs(rate - 1) < _TICK_RATE_TOLERANCE,
            f"has a clock that counts {rate * 1e9:.3g} a second",
        )

    def identity(self) -> None:
        reply = self._ask("identify")
        identity, channels = reply.get("identity"), reply.get("channels")
        _require(isinstance(identity, str) and identity.strip(), "gave no identity")
        _require(type(channels) is int and channels > 0, f"gave {channels!r} for channels")
        self._block_bytes = 2 * reply["channels"] * self._capture.samples

    def framing(self) -> None:
        both = request(self._id + 1, "identify") + request(self._id + 2, "disarm")
        self._write(both[:9])
        self._listen(0.1)
        self._write(both[9:])
        self._id += 2
        self._reply(self._id - 1, "identify")
        _require(self._reply(self._id, "disarm").get("armed") is False, "did not say armed: false")

    def refusals(self) -> None:
        _require("error" in self._ask("no_such_command"), "took an unknown command")
        reply = self._ask("arm", **asdict(self._capture) | {"gain_db": 1000})
        _require("error" in reply or reply.get("gain_db") != 1000, "claims a gain of 1000 dB")
        self._ask("disarm")

    def blocks(self) -> None:
        count = self._capture.max_triggers
        blocks = self._arm_and_wait(count, count)
        self._listen(max(_LONGEST_SILENCE_S, 2 * (blocks[-1].clock_s - blocks[0].clock_s) / count))
        counts = [one.trigger_count for one in self._blocks()]
        _require(counts == list(range(1, count + 1)), f"numbered its blocks {counts[:12]}")
        _require(
            all(a.clock_s < b.clock_s for a, b in pairwise(blocks)),
            "gave a block no later time than the one before",
        )
        armed_s = self._heard[0][1].clock_s
        self._ask("disarm")
        _require(
            armed_s - _REPLY_S
            < blocks[0].clock_s
            <= blocks[-1].clock_s
            <= self._heard[-1][1].clock_s,
            "times its blocks and its replies on different clocks",
        )

    def rearming(self) -> None:
        first = self._arm_and_wait(1000, 1)[0].trigger_count
        _require(first == 1, f"numbered its first block {first}")
        self._ask("disarm")
        self._require_quiet("sent a block after its reply to disarm")

    def reconnecting(self) -> None:
        self._arm_and_wait(1000, 1)
        self.close()
        self._runtime.sleep(_LONGEST_SILENCE_S)
        self._link = self._open()
        self._heard = []
        self._ask("identify")
        _require(not self._blocks(), "was still armed")
        self._require_quiet("was still armed")

    def _arm_and_wait(self, max_triggers: int, count: int) -> list[Message]:
        asked = asdict(self._capture) | {"max_triggers": max_triggers}
        reply = self._ask("arm", **asked)
        _require("error" not in reply, f"refused these settings ({reply.get('error')})")
        for name, value in asked.items():
            _require(reply.get(name) == value, f"holds {name} {reply.get(name)}, not {value}")
        self._forget_before_the_reply()
        self._listen(self._wait_s, lambda: len(self._blocks()) >= count)
        _require(
            len(self._blocks()) >= count,
            f"sent {len(self._blocks())} of {count} blocks in {self._wait_s:g} s. Give the unit "
            "triggers, with the lasers off",
        )
        return self._blocks()

    def _require_quiet(self, cause: str) -> None:
        self._forget_before_the_reply()
        self._listen(_LISTEN_S)
        _require(not self._blocks(), cause)

    def _forget_before_the_reply(self) -> None:
        replies = [n for n, (_, one) in enumerate(self._heard) if one.kind == Kind.REPLY]
        del self._heard[: replies[-1]]

    def _blocks(self) -> list[Message]:
        _require(all(one.kind != Kind.OVERFLOW for _, one in self._heard), "overflowed")
        return [one for _, one in self._heard if one.kind == Kind.BLOCK]

    def _ask(self, command: str, **fields: float) -> dict[str, Any]:
        self._id += 1
        self._write(request(self._id, command, **fields))
        return self._reply(self._id, command)

    def _reply(self, request_id: int, command: str) -> dict[str, Any]:
        def find() -> dict[str, Any] | None:
            try:
                replies = [json.loads(m.payload) for _, m in self._heard if m.kind == Kind.REPLY]
            except (ValueError, RecursionError) as error:
                raise DeviceError(f"answered {command} with something that is not JSON") from error
            return next(
                (r for r in replies if isinstance(r, dict) and r.get("id") == request_id), None
            )

        self._listen(_REPLY_S, lambda: find() is not None)
        if (reply := find()) is None:
            raise DeviceError(f"did not answer {command}, with its id, in {_REPLY_S:g} s")
        return reply

    def _listen(self, duration_s: float, done: Callable[[], bool] = lambda: False) -> bool:
        """Whether it listened without a break. A break does not count against the sender."""
        left_s, looked_s, unbroken = duration_s, self._runtime.now_s(), True
        while not done() and left_s > 0:
            self._buffer += self._connected().read(_LOOK_S)
            while message := take_message(self._buffer, self._block_bytes):
                if message.kind == Kind.BLOCK:  # A sender that never stops must not fill memory.
                    message.payload.clear()
                self._heard.append((self._runtime.now_s(), message))
            before_s, looked_s = looked_s, self._runtime.now_s()
            unbroken &= looked_s - before_s < _HELD_UP_S
            left_s -= min(looked_s - before_s, _HELD_UP_S)
        return unbroken

    def _write(self, data: bytes) -> None:
        self._connected().write(data)

    def _connected(self) -> Link:
        if self._link is None:
            raise LinkError("is not connected")
        return self._link
