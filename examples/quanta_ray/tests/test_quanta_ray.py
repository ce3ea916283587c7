"""The laser's contract and the watchdog, against the simulator on the virtual clock."""

from types import SimpleNamespace

import pytest

from ringscan_drivers.contracts.device import LinkContract
from ringscan_drivers.contracts.laser import ControlledLaserContract
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.registry import LASERS
from ringscan_drivers.settings import LaserSettings
from ringscan_quanta_ray.simulator import QuantaRaySupply
from ringscan_simulators.settings import BenchSettings
from ringscan_simulators.virtual import VirtualBench, VirtualRuntime


class OnBench:
    def __init__(self, runtime, options=None, power_up_s=0, **behaviour):
        self.runtime = runtime
        self._virtual = VirtualBench(runtime, BenchSettings.small())
        self.supply = QuantaRaySupply(self._virtual.bench, power_up_s=power_up_s, **behaviour)
        table = self._virtual.rig_document()["lasers"][0]
        table |= {"driver": "quanta_ray", "options": options or {}}
        settings = LaserSettings(**{k: table[k] for k in LaserSettings.model_fields if k in table})
        self.driver = LASERS["quanta_ray"](settings, self._open_link, runtime)
        self._requests, self._fault_at = 0, {}

    def trigger(self, *, q_switch=True):
        head = self.supply.head
        self.runtime.sleep(0.05)
        since_s = self.runtime.now_s()
        head.trigger_lamp()
        self.runtime.sleep(200e-6)
        if q_switch:
            head.trigger_q_switch()
        self.runtime.sleep(0.001)
        return head.last_flash_s >= since_s, head.last_light_s >= since_s

    def set_interlock(self, *, is_open):
        self.inject("interlock_open") if is_open else self.repair()

    def requests_sent(self):
        return self._requests

    def delay_reply(self, request, delay_s):
        self._fault_at[request] = ("late_reply", delay_s)

    def garble_reply(self, request):
        self._fault_at[request] = ("garbled_reply",)

    def hang(self):
        self.inject("device_hung")

    def unplug(self):
        self.inject("link_lost")

    def repair(self):
        self._fault_at.clear()
        self._virtual.bench.clear_faults()

    def inject(self, fault, value=None):
        self._virtual.bench.inject(fault, device="nd_yag", value=value)

    def _open_link(self, port):
        link = self._virtual.open_link(port)

        def write(data):
            self._requests += 1
            if fault := self._fault_at.pop(self._requests, None):
                self.inject(*fault)
            link.write(data)

        return SimpleNamespace(write=write, read=link.read, close=link.close)


@pytest.fixture
def runtime():
    with VirtualRuntime() as runtime:
        yield runtime


class TestQuantaRay(ControlledLaserContract, LinkContract):
    @pytest.fixture(params=[False, True], ids="single_blocks_external={}".format)
    def harness(self, request, runtime):
        return OnBench(runtime, single_blocks_external=request.param)


@pytest.mark.parametrize(("options", "watchdog_s"), [({}, 5), ({"watchdog_s": 30}, 30)])
def test_polls_feed_the_watchdog_and_silence_ends_the_light(runtime, options, watchdog_s):
    harness = OnBench(runtime, options)
    harness.driver.connect()
    harness.inject("power_cycle")
    harness.driver.start_lamp()
    harness.driver.arm()
    for _ in range(3):
        runtime.sleep(watchdog_s - 0.5)
        assert harness.trigger() == (True, True)
        assert harness.driver.status().lamp_on
    runtime.sleep(watchdog_s)
    assert harness.trigger() == (False, False)


@pytest.mark.parametrize("options", [{"watchdog_s": 0}, {"watchdog_s": 111}, {"watchdog": 5}])
def test_the_watchdog_cannot_be_disabled_or_misspelt(runtime, options):
    with pytest.raises(ValueError, match=r"options\.watchdog"):
        OnBench(runtime, options)


def test_arming_before_it_simmers_names_the_warm_up(runtime):
    harness = OnBench(runtime, power_up_s=15)
    harness.driver.connect()
    harness.driver.start_lamp()
    with pytest.raises(DeviceError) as raised:
        harness.driver.arm()
    assert "warmup_s" in raised.value.remedy


def test_a_lost_command_never_leaves_the_q_switch_running_free(runtime):
    harness = OnBench(runtime)
    harness.driver.connect()
    harness.driver.start_lamp()
    obey = harness.supply.answer
    harness.supply.answer = lambda request: "" if request == "QSW EXT" else obey(request)
    with pytest.raises(DeviceError, match="after QSW EXT"):
        harness.driver.arm()
    assert harness.trigger() == (True, False)
