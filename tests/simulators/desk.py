"""The bench on the virtual clock, worked byte by byte with no driver in between."""

import json
import struct
from typing import NamedTuple

import numpy as np

from ringscan_drivers.links import Port
from ringscan_simulators.settings import BenchSettings
from ringscan_simulators.virtual import VirtualBench, VirtualRuntime

LINE_ENDS = {"shutter": "\r", "meter_1064": "\r", "meter_755": "\r"}
HEADER = struct.Struct("<4sIIIQ")
REPLY, BLOCK, HEARTBEAT, OVERFLOW = 1, 2, 3, 4
ARM_ND_YAG = (">LPM1", ">QSM2", ">A", ">R1", ">PQ")
BURST_CHANNELS = (3, 4, 6, 7)


class Message(NamedTuple):
    kind: int
    count: int
    clock_s: float
    payload: bytes


def two_colour_program(periods):
    """20 Hz and 10 Hz on a 10 Hz clock: a burst of 3 pulses for each period, all channels off."""
    rows = [
        (0, "NORM", 3),
        (0.05, "NORM", 2),
        (0.0002, "BURS", 12),
        (0.0502, "BURS", 8),
        (0.02505, "NORM", 16),
        (0.0252, "BURS", 32),
        (0, "NORM", 44),
    ]
    yield ":PULSE0:PER 0.100000000"
    for n, (delay_s, mode, mux) in enumerate(rows, 1):
        yield f":PULSE{n}:DEL {delay_s:.9f}"
        yield f":PULSE{n}:WIDT 0.000010000"
        yield f":PULSE{n}:CMOD {mode}"
        yield f":PULSE{n}:BCO {periods}"
        yield f":PULSE{n}:MUX {mux}"


def switch(state, *channels):
    return [f":PULSE{n}:STAT {state}" for n in channels]


def addresses(rig):
    """Each device's address in a rig file's content."""
    devices = [rig[role] for role in ("stage", "pulse_generator", "shutter", "thermometer")]
    devices += [*rig["lasers"], *(laser["meter"] for laser in rig["lasers"]), *rig["digitisers"]]
    return {device["name"]: device["address"] for device in devices if "address" in device}


def arm_request(settings, **changes):
    return {
        "id": 1,
        "command": "arm",
        "samples": settings.samples,
        "sample_rate_hz": settings.sample_rate_hz,
        "first_sample_s": settings.first_sample_us / 1e6,
        "gain_db": 40,
        "max_triggers": 1000,
    } | changes


def split_messages(data):
    messages, start = [], 0
    while start < len(data):
        magic, kind, count, size, clock_ns = HEADER.unpack_from(data, start)
        assert magic == b"RSDQ"
        start += HEADER.size + size
        messages.append(Message(kind, count, clock_ns / 1e9, data[start - size : start]))
    return messages


class Desk:
    def __init__(self, **settings):
        self.settings = BenchSettings.small(**settings)
        self.runtime = VirtualRuntime()
        self.virtual = VirtualBench(self.runtime, self.settings)
        self.bench = self.virtual.bench
        self.wait = self.runtime.sleep
        self.links = {}
        self._addresses = addresses(self.virtual.rig_document())

    def connect(self, device):
        self.links[device] = self.virtual.open_link(Port("tcp", self._addresses[device]))
        return self.links[device]

    def link(self, device):
        return self.links.get(device) or self.connect(device)

    def send(self, device, request):
        self.link(device).write((request + LINE_ENDS.get(device, "\r\n")).encode("latin-1"))

    def read(self, device):
        return self.link(device).read(0)

    def ask(self, device, request, wait_s=None):
        """All that comes back within a wait that is long enough at the device's baud rate."""
        self.send(device, request)
        self.wait(wait_s or {"nd_yag": 0.04, "shutter": 0.09}.get(device, 0.03))
        return self.read(device).decode("latin-1")

    def tell(self, device, *requests):
        return [self.ask(device, request) for request in requests]

    def program(self, *lines):
        assert self.tell("pulse_generator", *lines) == ["ok\r\n"] * len(lines)

    def warm_up(self, periods=4, *, armed=True, shutter_open=True):
        """Leave the lamps flashing, and a burst loaded but switched off."""
        self.program(*two_colour_program(periods), *switch(1, 1, 2, 5))
        self.tell("nd_yag", *(ARM_ND_YAG if armed else ARM_ND_YAG[:3]))
        self.program(*switch(1, 0))
        self.wait(self.settings.warmup_s)
        if shutter_open:
            self.ask("shutter", "ens")

    def fire(self, wait_s=1.0):
        self.program(*switch(0, 0), *switch(1, *BURST_CHANNELS), *switch(1, 0))
        self.wait(wait_s)

    def home(self):
        self.ask("stage", "/1 1 home")
        self.wait(1)
        self.read("stage")

    def stream(self, meter):
        self.tell(meter, f"CONF:WAVE {meter[6:]}", "CONF:ITEM PULS,PER,FLAG,SEQ", "INIT")

    def records(self, meter):
        text = bytes(byte & 0x7F for byte in self.read(meter)).decode()
        return [line.split(",") for line in text.splitlines()]

    def command(self, unit, request):
        self.send(unit, json.dumps(request))
        self.wait(0.001)
        (reply,) = self.messages(unit, REPLY)
        return json.loads(reply.payload)

    def arm(self, *units, **changes):
        for unit in units:
            assert "error" not in self.command(unit, arm_request(self.settings, **changes))

    def messages(self, unit, *kinds):
        return [message for message in split_messages(self.read(unit)) if message.kind in kinds]

    def blocks(self, unit):
        """Trigger by channel by sample."""
        data = b"".join(block.payload for block in self.messages(unit, BLOCK))
        shape = (-1, self.settings.channels_per_unit, self.settings.samples)
        return np.frombuffer(data, "<i2").reshape(shape)

    def wavelengths(self):
        return [pulse.wavelength_nm for pulse in self.bench.pulses]
