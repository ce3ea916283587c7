"""Each serial driver over a real pseudo-terminal, through the calls that a serial port gets."""

import tomllib
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ringscan_acquisition.rig_file import parse_rig
from ringscan_acquisition.wiring import make_drivers
from ringscan_drivers.errors import LinkError
from ringscan_drivers.links import Port
from ringscan_drivers.ports import open_link
from ringscan_drivers.runtime import RealRuntime
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
from tests.drivers.test_real_ports import collect
from tests.simulators.sockets import SocketBench, wait_for
from tests.simulators.terminals import Terminal

pytestmark = pytest.mark.realtime

BAUD = {
    "nd_yag": 9600,
    "meter_1064": 115200,
    "stage": 115200,
    "shutter": 9600,
    "pulse_generator": 38400,
    "thermometer": 57600,
}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    path = tmp_path_factory.mktemp("bench") / "rig.toml"
    with run_bench(BenchSettings.small(warmup_s=0, stamp_blocks=True), path):
        yield SocketBench(path), path.read_text(encoding="utf-8")


@pytest.fixture
def cabled(bench):
    live, text = bench
    asked = {}

    def open_with_8_bits(port):
        asked[port.address] = port
        # A pseudo-terminal has no parity and no 7-bit mode, and refuses to be given them.
        return open_link(replace(port, data_bits=8, parity="none"))

    with ExitStack() as held:
        terminals = {name: held.enter_context(Terminal(live.connect(name))) for name in BAUD}
        for name, terminal in terminals.items():
            port = live.ports[name]
            text = text.replace(f"socket://127.0.0.1:{port}", terminal.path)
            text = text.replace(f"TCPIP::127.0.0.1::{port}::SOCKET", f"ASRL{terminal.path}::INSTR")
        rig = make_drivers(parse_rig(tomllib.loads(text)), open_with_8_bits, RealRuntime())
        found = [rig.lasers[0], rig.meters[0], rig.stage, rig.shutter, rig.generator]
        drivers = dict(zip(BAUD, [*found, rig.thermometer], strict=True))
        for driver in drivers.values():
            held.callback(driver.disconnect)
            driver.connect()
        yield SimpleNamespace(live=live, rig=rig, drivers=drivers, terminals=terminals, asked=asked)


def test_a_burst_through_every_serial_driver(cabled):
    rig, runtime = cabled.rig, RealRuntime()
    rig.stage.start_homing()
    rig.lasers[0].start_lamp()
    rig.generator.run_lamps()
    rig.generator.load_burst((5, 0), trigger_digitiser=False)
    rig.lasers[0].arm()
    rig.shutter.open_for(60)
    runtime.sleep(rig.generator.arm() - runtime.now_s())
    rig.generator.fire()
    readings = collect(rig.meters[0].read_pulses, 5)
    rig.generator.stop()
    rig.shutter.close()
    rig.lasers[0].stop()
    wait_for(lambda: not rig.stage.read().moving)
    rig.stage.start_move(-4, speed_mm_s=20)
    wait_for(lambda: not rig.stage.read().moving)

    seen = cabled.live.state()
    assert [one["wavelength_nm"] for one in seen["pulses"]] == [1064] * 5
    assert (seen["shutter_open"], seen["lamps_flashing"], seen["z_mm"]) == (False, False, -4)
    assert [one.energy_mj for one in readings] == pytest.approx([1.6] * 5, rel=0.1)
    assert rig.thermometer.temperature_c() == pytest.approx(35, abs=0.1)
    assert {name: terminal.baud for name, terminal in cabled.terminals.items()} == BAUD
    thermometer = cabled.asked[f"ASRL{cabled.terminals['thermometer'].path}::INSTR"]
    assert (thermometer.data_bits, thermometer.parity) == (7, "odd")


def test_an_unplugged_port_is_a_link_error_for_every_driver(cabled):
    looks = ["status", "check", "read", "is_open", "is_running", "temperature_c"]
    for (name, driver), look in zip(cabled.drivers.items(), looks, strict=True):
        cabled.terminals[name].unplug()
        with pytest.raises(LinkError, match="lost its connection"):
            getattr(driver, look)()
        driver.disconnect()
        with pytest.raises(LinkError, match="cannot be opened") as raised:
            driver.connect()
        assert "plugged in" in raised.value.remedy


def test_a_port_that_another_program_holds_is_refused(bench):
    with Terminal(bench[0].connect("shutter")) as terminal:
        first = open_link(Port("serial", terminal.path))
        with pytest.raises(LinkError, match="cannot be opened") as raised:
            open_link(Port("serial", terminal.path))
        first.close()
    assert "Close the program" in raised.value.remedy


@pytest.mark.parametrize("transport", ["serial", "visa"])
def test_the_line_is_never_set_up_again_during_an_exchange(bench, monkeypatch, transport):
    with Terminal(bench[0].connect("thermometer")) as terminal:
        address = f"ASRL{terminal.path}::INSTR" if transport == "visa" else terminal.path
        link = open_link(Port(transport, address))
        with monkeypatch.context() as patch:
            patch.delattr("serial.Serial._reconfigure_port")
            link.write(b"*OPC?\n")
            assert bytes(collect(link.read, 3)) == b"1\r\n"
        link.close()
