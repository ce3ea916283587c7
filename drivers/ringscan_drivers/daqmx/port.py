"""The link that carries out a driver's requests through the `nidaqmx` package."""

import base64
import json
import time
from collections import deque
from contextlib import suppress
from typing import Any

import nidaqmx
import numpy as np
from nidaqmx.constants import (
    READ_ALL_AVAILABLE,
    AcquisitionType,
    Edge,
    Level,
    TaskMode,
    TerminalConfiguration,
)
from nidaqmx.system import System
from nidaqmx.types import CtrTime

from ringscan_drivers.links import Port

_INPUT_BUFFER_S = 30


class DaqmxLink:
    def __init__(self, port: Port) -> None:
        self._board = _Board()
        self._replies: deque[bytes] = deque()

    def write(self, data: bytes) -> None:
        request = json.loads(data)
        reply = {"id": request.pop("id")}
        try:
            reply["result"] = getattr(self._board, request.pop("call"))(**request)
        except (nidaqmx.errors.Error, OSError) as error:
            reply["code"] = getattr(error, "error_code", 0)
            reply["error"] = str(error).strip().partition("\n")[0]
        self._replies.append(json.dumps(reply).encode() + b"\n")

    def read(self, timeout_s: float) -> bytes:
        if self._replies:
            return self._replies.popleft()
        time.sleep(max(timeout_s, 0))
        return b""

    def close(self) -> None:
        with suppress(nidaqmx.errors.Error):
            self._board.clear(list(self._board.tasks))


class _Board:
    """Each method is a request. Tasks are named by their channel."""

    def __init__(self) -> None:
        self.tasks: dict[str, Any] = {}
        self._samples_read: dict[str, int] = {}

    def describe(self, device: str) -> dict[str, Any]:
        system = System.local()
        if device not in (names := list(system.devices.device_names)):
            return {"devices": names}
        board = system.devices[device]
        return {
            "product": board.product_type,
            "serial": board.serial_num,
            "simulated": board.is_simulated,
            # Its list of outputs also holds `freqout`, which is no counter.
            "counters": sum("/ctr" in name for name in board.co_physical_chans.channel_names),
        }

    def load_train(
        self,
        channel: str,
        delay_s: float,
        width_s: float,
        gaps_s: list[float],
        count: int | None,
        idle_high: bool,
        trigger: tuple[str, str] | None,
    ) -> dict[str, Any]:
        """`gaps_s` holds one rest between pulses for all, or else one for each. No `count` means
        without end. `trigger` is a terminal and its edge."""

        def times(rest_s: float) -> Any:
            return CtrTime(rest_s, width_s) if idle_high else CtrTime(width_s, rest_s)

        task = self._new_task(channel)
        counter = task.co_channels.add_co_pulse_chan_time(
            channel,
            idle_state=Level.HIGH if idle_high else Level.LOW,
            initial_delay=delay_s,
            **times(gaps_s[0])._asdict(),
        )
        if count is None:
            task.timing.cfg_implicit_timing(AcquisitionType.CONTINUOUS)
        else:
            task.timing.cfg_implicit_timing(AcquisitionType.FINITE, count)
        if trigger:
            # Left as it is made, not retriggerable: else each flash would start the count afresh.
            task.triggers.start_trigger.cfg_dig_edge_start_trig(trigger[0], Edge[trigger[1]])
        if len(gaps_s) > 1:
            task.write([times(rest_s) for rest_s in (delay_s, *gaps_s)], auto_start=False)
        task.control(TaskMode.TASK_COMMIT)
        finite = task.timing.samp_quant_samp_mode == AcquisitionType.FINITE
        return {
            "period_s": counter.co_pulse_high_time + counter.co_pulse_low_time,
            "count": task.timing.samp_quant_samp_per_chan if finite else None,
            "retriggerable": task.triggers.start_trigger.retriggerable,
        }

    def load_input(
        self, channel: str, range_v: float, terminals: str, rate_hz: float | None
    ) -> dict[str, Any]:
        """With no rate, each `read` takes one sample."""
        task = self._new_task(channel)
        added = task.ai_channels.add_ai_voltage_chan(
            channel,
            terminal_config=TerminalConfiguration[terminals],
            min_val=-range_v,
            max_val=range_v,
        )
        if rate_hz:
            task.timing.cfg_samp_clk_timing(
                rate_hz,
                sample_mode=AcquisitionType.CONTINUOUS,
                samps_per_chan=round(_INPUT_BUFFER_S * rate_hz),
            )
            self._samples_read[channel] = 0
        task.start()
        kept_hz = task.timing.samp_clk_rate if rate_hz else None
        return {"rate_hz": kept_hz, "bits": added.ai_resolution}

    def read(self, channel: str) -> dict[str, Any]:
        first = self._samples_read.get(channel)
        volts = self._task(channel).read(1 if first is None else READ_ALL_AVAILABLE, timeout=1)
        samples = np.array(volts, "<f4", ndmin=1)
        if first is not None:
            self._samples_read[channel] += len(samples)
        return {"first": first or 0, "volts": base64.b64encode(samples.tobytes()).decode()}

    def start(self, channels: list[str]) -> None:
        for channel in channels:
            self._task(channel).start()

    def is_running(self, channel: str) -> bool:
        return channel in self.tasks and not self.tasks[channel].is_task_done()

    def clear(self, channels: list[str]) -> None:
        """Stops each and frees it. One that fails does not keep the others running."""
        failures = []
        for channel in channels:
            self._samples_read.pop(channel, None)
            if (task := self.tasks.pop(channel, None)) is not None:
                try:
                    task.close()
                except nidaqmx.errors.Error as error:
                    failures.append(error)
        if failures:
            raise failures[0]

    def _new_task(self, channel: str) -> Any:
        self.clear([channel])
        self.tasks[channel] = nidaqmx.Task()
        return self.tasks[channel]

    def _task(self, channel: str) -> Any:
        if channel not in self.tasks:
            raise OSError(f"{channel} has no task")
        return self.tasks[channel]
