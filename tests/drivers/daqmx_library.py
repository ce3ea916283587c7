"""A stand-in for NI's C library, under the real `nidaqmx` package, in front of the bench's boards.

So the package itself checks every name, argument and enum that the drivers' link uses.
"""

from types import SimpleNamespace

import numpy as np
from nidaqmx.constants import (
    AcquisitionType,
    ChannelType,
    Level,
    TaskMode,
    UsageTypeAI,
    UsageTypeCO,
)
from nidaqmx.errors import DaqError
from nidaqmx.types import DriverVersion

from ringscan_drivers.daqmx.analog import _volts
from ringscan_simulators.devices.daqmx import DaqmxError


class Library:
    driver_version = DriverVersion(25, 0, 0)

    def __init__(self, board):
        self._board = board
        self.calls = []

    def __getattribute__(self, name):
        if not name.startswith("_") and name != "calls":
            self.calls.append(name)
        return object.__getattribute__(self, name)

    def _ask(self, call, **fields):
        try:
            return getattr(self._board, f"call_{call}")(**fields)
        except DaqmxError as error:
            raise DaqError(str(error), error.code) from error

    def get_system_info_attribute_string(self, attribute):
        return "Dev1"

    def get_device_attribute_string(self, device, attribute):
        board = self._ask("describe", device=device)
        counters = f"{device}/ctr0:{board['counters'] - 1}, {device}/freqout"
        return {0x631: board["product"], 0x2325: counters}[attribute]

    def get_device_attribute_uint32(self, device, attribute):
        return 0x1ABCDEF

    def get_device_attribute_bool(self, device, attribute):
        return False

    def create_task(self, name):
        task = SimpleNamespace(trigger=None, rate_hz=None, mode=None, train=None, waiting=None)
        return task, True

    def hash_task_handle(self, task):
        return id(task)

    def get_task_attribute_string(self, task, attribute):
        return getattr(task, "channel", "unnamed")

    def clear_task(self, task):
        if task.train:
            self._ask("clear", channels=[task.channel])

    def create_co_pulse_chan_time(self, task, counter, name, units, idle, delay_s, low_s, high_s):
        task.channel, task.low_s, task.high_s = counter, low_s, high_s
        idle_high = idle == Level.HIGH.value
        width_s, gap_s = (low_s, high_s) if idle_high else (high_s, low_s)
        task.train = {"delay_s": delay_s, "width_s": width_s, "gaps_s": [gap_s]}
        task.train["idle_high"] = idle_high

    def cfg_implicit_timing(self, task, mode, count):
        task.mode, task.count = mode, count

    def cfg_dig_edge_start_trig(self, task, terminal, edge):
        task.trigger = [terminal, edge]

    def write_ctr_time(self, task, count, auto_start, timeout, layout, high_s, low_s):
        assert (auto_start, count) == (False, task.count)
        first_s, *gaps_s = (high_s if task.train["idle_high"] else low_s).tolist()
        task.train |= {"delay_s": first_s, "gaps_s": gaps_s}
        return count

    def task_control(self, task, action):
        assert action == TaskMode.TASK_COMMIT.value
        count = task.count if task.mode == AcquisitionType.FINITE.value else None
        self._ask(
            "load_train", channel=task.channel, count=count, trigger=task.trigger, **task.train
        )

    def get_chan_attribute_int32(self, task, channel, attribute):
        kind = ChannelType.COUNTER_OUTPUT if task.train else ChannelType.ANALOG_INPUT
        return {0x187F: kind, 0x18B5: UsageTypeCO.PULSE_TIME, 0x695: UsageTypeAI.VOLTAGE}[
            attribute
        ].value

    def get_chan_attribute_double(self, task, channel, attribute):
        if attribute == 0x1765:
            return float(self._board.bits)
        return {0x18BA: task.high_s, 0x18BB: task.low_s}[attribute]

    def get_timing_attribute_int32(self, task, attribute):
        return task.mode

    def get_timing_attribute_uint64(self, task, attribute):
        return task.count

    def get_timing_attribute_double(self, task, attribute):
        return task.rate_hz

    def get_trig_attribute_bool(self, task, attribute):
        return False

    def start_task(self, task):
        if task.train:
            self._ask("start", channels=[task.channel])
        else:
            self._ask("load_input", channel=task.channel, rate_hz=task.rate_hz, **task.input)

    def is_task_done(self, task):
        return not self._ask("is_running", channel=task.channel)

    def create_ai_voltage_chan(self, task, channel, name, terminals, low_v, high_v, units, scale):
        assert low_v == -high_v
        task.channel, task.input = channel, {"range_v": high_v, "terminals": terminals}

    def cfg_samp_clk_timing(self, task, rate_hz, source, edge, mode, count):
        task.rate_hz, task.mode = rate_hz, mode

    def get_read_attribute_string(self, task, attribute, size_hint=0):
        return task.channel

    def get_read_attribute_uint32(self, task, attribute):
        task.waiting = _volts(self._ask("read", channel=task.channel))
        return len(task.waiting)

    def read_analog_f64(self, task, count, timeout, layout, into):
        volts = task.waiting if task.rate_hz else _volts(self._ask("read", channel=task.channel))
        np.copyto(into, volts)
        return into, count

    def internal_get_last_created_chan(self):
        raise NotImplementedError
