"""Other people's clients, written against the real devices, work the simulated ones."""

from contextlib import closing
from unittest.mock import Mock

import pytest
import serial

from tests.simulators.sockets import wait_for
from tests.simulators.terminals import Terminal

# Each test imports its own client: together they take seconds, which other runs should not pay.
pytestmark = [
    pytest.mark.realtime,
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning"),
]


def serial_port(live, device):
    return serial.serial_for_url(f"socket://127.0.0.1:{live.ports[device]}", timeout=10)


def test_big_sky_yag(live):
    from big_sky_yag import BigSkyYag
    from big_sky_yag.attributes import QSwitchMode, Trigger

    class Instrument:
        def read(self):
            return port.read(17)

        def write(self, message):
            port.write(f"{message}\r\n".encode())

    with serial_port(live, "nd_yag") as port:
        laser = BigSkyYag(instrument=Instrument(), serial_number=62)
        assert (laser.serial_number, laser.temperature_cooling_group) == ("062", 36)
        laser.flashlamp.voltage, laser.flashlamp.energy, laser.flashlamp.frequency = 900, 9.5, 20.0
        laser.qswitch.delay, laser.qswitch.pulses, laser.qswitch.frequency_divider = 210, 260, 1
        laser.arm(timeout_s=10)
        wait_for(lambda: live.state()["emitting"])
        laser.disarm(timeout_s=10)
        assert not live.state()["emitting"]
        assert laser.flashlamp.counter >= laser.qswitch.counter > 0

        laser.flashlamp.trigger, laser.qswitch.mode = Trigger.EXTERNAL, QSwitchMode.EXTERNAL
        laser.arm(timeout_s=10)
        assert laser.laser_status.flashlamp_running
        assert not laser.laser_status.qswitch_running
        live.request("POST", "/faults", {"name": "coolant_flow_lost"})
        assert laser.flashlamp.interlock.WATER_FLOW
        assert laser.qswitch.interlock.SHUTTER_CLOSED
        live.request("DELETE", "/faults")


def test_qmi(live):
    from qmi.core.context import QMI_Context
    from qmi.core.exceptions import QMI_InstrumentException
    from qmi.instruments.quantum_composers.pulse_generator9530 import (
        PulseMode,
        QuantumComposers_PulseGenerator9530,
        TriggerMode,
    )

    context = Mock(QMI_Context)
    context.name = "bench"
    address = f"tcp:127.0.0.1:{live.ports['pulse_generator']}"
    with QuantumComposers_PulseGenerator9530(context, "generator", address) as generator:
        assert generator.get_idn().serial == "SIMULATED"
        assert generator.get_num_channels() == 8
        generator.reset()
        generator.set_t0_period(0.1)
        generator.set_trigger_mode(TriggerMode.DISABLED)
        generator.set_channel_delay(6, 0.0252)
        generator.set_channel_mode(6, PulseMode.BURST)
        generator.set_channel_burst_count(6, 130)
        assert (generator.get_t0_period(), generator.get_channel_delay(6)) == (0.1, 0.0252)
        assert generator.get_channel_mode(6) is PulseMode.BURST
        assert generator.get_channel_burst_count(6) == 130
        with pytest.raises(QMI_InstrumentException, match=r"\?3"):
            generator.get_refclk_rate()
        generator.set_channel_enabled(5, True)
        generator.set_output_enabled(True)
        wait_for(lambda: live.state()["lamps_flashing"])
        generator.set_output_enabled(False)


def test_qcsapphire(live):
    from qcsapphire import Pulser

    with (
        Terminal(live.connect("pulse_generator")) as terminal,
        Pulser(terminal.path, timeout=10) as generator,
    ):
        assert generator.report_hardware()[:2] == ["9528", "SIMULATED"]
        generator.set_all_state_off()
        generator.system.period(0.1)
        generator.system.external.mode("disabled")
        assert generator.multiplex(["A", "B"], "A") == "ok"
        generator.pulse2.delay(0.05)
        generator.pulse2.cmode("burst")
        generator.pulse2.bcounter(130)
        generator.pulse2.wcounter(4)
        timer = {query[8:-1]: reply for query, reply in generator.report_channel_settings("B")}
        assert [timer[name] for name in ("DELAY", "CMODE", "BCOUNTER", "WCOUNTER", "SYNC")] == [
            "0.050000000",
            "BURS",
            "130",
            "4",
            "T0",
        ]
        assert generator.pulse1.mux() == "3"
        generator.pulse5.state(1)
        generator.pulse5.mux(2)  # Timer B alone now flashes the alexandrite's lamp.
        generator.pulse2.state(1)
        generator.system.state(1)
        wait_for(lambda: live.state()["lamps_flashing"])
        generator.set_all_state_off()
        assert not live.state()["lamps_flashing"]


def test_zaber_serial(live):
    from zaber.serial import AsciiDevice, AsciiSerial

    with AsciiSerial(f"socket://127.0.0.1:{live.ports['stage']}") as port:
        stage = AsciiDevice(port, 1)
        stage.home()
        stage.move_abs(1280)
        assert (stage.get_position(), live.state()["z_mm"]) == (1280, -4)
        assert stage.send("move abs 999999").data == "BADDATA"


def test_zaber_motion(live):
    from zaber_motion import CommandFailedException, MovementFailedException
    from zaber_motion.ascii import Connection

    with Connection.open_tcp("127.0.0.1", live.ports["stage"]) as connection:
        connection.default_request_timeout = 10_000
        axis = connection.get_device(1).get_axis(1)
        axis.home()
        axis.move_absolute(2560)
        assert (axis.get_position(), live.state()["z_mm"]) == (2560, -3)
        with pytest.raises(CommandFailedException, match="BADDATA"):
            axis.move_absolute(999_999)
        live.request("POST", "/faults", {"name": "stage_stall"})
        with pytest.raises(MovementFailedException, match="FS"):
            axis.move_absolute(0)
        live.request("DELETE", "/faults")


def test_lakeshore(live):
    from lakeshore import InstrumentException, Model224

    with Model224(ip_address="127.0.0.1", tcp_port=live.ports["thermometer"], timeout=10) as unit:
        assert unit.model_number == "MODEL224"
        assert unit.get_celsius_reading("A") == pytest.approx(35, abs=0.03)
        assert not unit.get_reading_status("A").invalid_reading
        assert unit.get_reading_status("B").invalid_reading
        with pytest.raises(InstrumentException, match="Command Error"):
            unit.command("NONSENSE")


@pytest.mark.filterwarnings("ignore:It is not known whether this device support SCPI")
def test_pymeasure(live):
    from pymeasure.instruments.lakeshore import LakeShore224

    unit = LakeShore224(f"TCPIP::127.0.0.1::{live.ports['thermometer']}::SOCKET", timeout=10_000)
    with closing(unit.adapter):
        assert unit.input_A.celsius == pytest.approx(35, abs=0.03)
        assert unit.input_A.kelvin == pytest.approx(308.15, abs=0.03)
        assert unit.input_0.kelvin[1:] == [0] * 11


def test_instrumentkit(live):
    from instruments.abstract_instruments.comm import SerialCommunicator
    from instruments.thorlabs import SC10

    with serial_port(live, "shutter") as port:
        # It insists on the class of a local port, but uses only what every pyserial port has.
        shutter = SC10(SerialCommunicator(Mock(serial.Serial, wraps=port)))
        assert "SC10" in shutter.name
        shutter.mode, shutter.open_time = SC10.Mode.single, 60_000
        assert (shutter.mode, shutter.open_time.magnitude) == (SC10.Mode.single, 60_000)
        shutter.enable = True
        wait_for(lambda: not shutter.closed)
        assert live.state()["shutter_open"]
        shutter.enable = False
        wait_for(lambda: shutter.closed)
        assert not shutter.interlock
