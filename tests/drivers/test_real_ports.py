"""The drivers through pyserial, pyvisa and TCP, against a bench in another process."""

import socket
import time

import httpx2
import pytest

from ringscan_acquisition.rig_file import load_rig
from ringscan_acquisition.wiring import make_drivers
from ringscan_drivers.errors import LinkError
from ringscan_drivers.links import Port
from ringscan_drivers.ports import open_link
from ringscan_drivers.roles import Capture
from ringscan_drivers.runtime import RealRuntime
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings

pytestmark = pytest.mark.realtime

ADDRESSES = {
    "serial": "socket://127.0.0.1:{}",
    "visa": "TCPIP::127.0.0.1::{}::SOCKET",
    "tcp": "tcp://127.0.0.1:{}",
}


def collect(read, count):
    found, deadline_s = [], time.monotonic() + 10
    while len(found) < count and time.monotonic() < deadline_s:
        found += read(0.1)
    return found


def test_a_burst_through_every_driver(tmp_path):
    runtime = RealRuntime()
    with run_bench(BenchSettings.small(warmup_s=0), tmp_path / "rig.toml") as bench:
        rig = make_drivers(load_rig(bench.rig_path), open_link, runtime)
        singles = [rig.generator, rig.shutter, rig.stage, rig.thermometer]
        devices = [*singles, *rig.lasers, *rig.meters, *rig.digitisers]
        for device in devices:
            device.connect()
        rig.stage.start_homing()
        rig.lasers[0].start_lamp()
        rig.generator.run_lamps()
        rig.generator.load_burst((5, 2), trigger_digitiser=True)
        rig.lasers[0].arm()
        for unit in rig.digitisers:
            unit.arm(Capture(400, 4e6, 24e-6, 40, max_triggers=20))
        rig.shutter.open_for(60)
        runtime.sleep(rig.generator.arm() - runtime.now_s())
        rig.generator.fire()
        blocks = [collect(unit.read_blocks, 7) + unit.disarm() for unit in rig.digitisers]
        readings = collect(rig.meters[0].read_pulses, 5)
        rig.generator.stop()
        rig.shutter.close()

        seen = httpx2.get(f"{bench.url}/bench", trust_env=False).json()
        assert [one["wavelength_nm"] for one in seen["pulses"]] == [1064, 755, 1064] * 2 + [1064]
        assert not seen["shutter_open"]
        assert [[one.trigger_count for one in unit] for unit in blocks] == [[*range(1, 8)]] * 4
        assert [one.energy_mj for one in readings] == pytest.approx([1.6] * 5, rel=0.1)
        assert rig.thermometer.temperature_c() == pytest.approx(35, abs=0.1)
        assert rig.stage.read().homed
        for device in devices:
            device.disconnect()


@pytest.mark.parametrize("transport", ADDRESSES)
def test_a_link_passes_every_byte_times_out_and_reports_a_lost_peer(transport):
    with socket.create_server(("127.0.0.1", 0)) as server:
        link = open_link(Port(transport, ADDRESSES[transport].format(server.getsockname()[1])))
        with server.accept()[0] as peer:
            assert link.read(0) == link.read(0.02) == b""
            peer.sendall(bytes(range(256)))
            assert collect(link.read, 256) == list(range(256))
            link.write(b"ens\r")
            assert peer.recv(10) == b"ens\r"

    def use(timeout_s):
        link.write(b"?")
        return link.read(timeout_s)

    with pytest.raises(LinkError, match="lost its connection"):
        collect(use, 1)
    link.close()
    link.close()


@pytest.mark.parametrize("transport", ADDRESSES)
def test_a_port_that_is_not_there_is_named(transport, tmp_path):
    with pytest.raises(LinkError, match=r"cannot be opened at .*no-such-port"):
        open_link(Port(transport, str(tmp_path / "no-such-port")))
