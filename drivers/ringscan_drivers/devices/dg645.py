"""Stanford Research Systems DG645 delay generator. Outputs 1 to 4 are AB, CD, EF and GH.

It was not made to guard a laser. No output can be switched off, so between bursts those for the
Q-switches and the digitiser are turned down to 0.5 V, under any TTL threshold. A burst is the whole
instrument's, so the lamps end with it. Its manual does not say in which cycle of a burst a
prescaled output first fires, so all lasers share one rate.
"""

import math
import re
from collections.abc import Iterator, Sequence

from pydantic import Field

from ringscan_drivers.abilities import Check, Shortfall
from ringscan_drivers.channel import Channel, Dialect, matching
from ringscan_drivers.devices.gate import gate_check, require_gate, require_polarity
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.links import LinkOpener
from ringscan_drivers.roles import Firing, LaserTiming
from ringscan_drivers.runtime import Runtime
from ringscan_drivers.settings import PulseGeneratorSettings, Table

_DIALECT = Dialect(
    request_end="\n",
    reply=re.compile(rb"([^\r\n]*)\r\n"),
    probe="*IDN?",
    probe_reply=re.compile(r"^Stanford Research Systems,DG645,[ -z]+,[ -z]+$"),
)
_NUMBERS = r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?(,[-+]?\d+(\.\d*)?)?"
_INTERNAL, _SINGLE_SHOT = 0, 5
_IN_BURST = 4
_PARKED_V = 0.5
_GATED_OUTPUTS = {0: 0, 2: 1, 3: 2, 4: 3, 5: 4}
"""How many outputs, from AB on, each setting of `INHB` inhibits."""
_REMEDY = "Check that no other program is using it, and that nobody is using its keypad."


class Options(Table):
    amplitude_v: float = Field(ge=2, le=5)
    """Of the Q-switch and digitiser triggers, into 50 Ω."""
    or_gate: bool = False
    """The digitisers are triggered by an OR gate on the Q-switch outputs."""


class Dg645Generator:
    def __init__(
        self,
        settings: PulseGeneratorSettings,
        lasers: Sequence[LaserTiming],
        open_link: LinkOpener,
        runtime: Runtime,
    ) -> None:
        self._settings = settings
        self._options = settings.read_options(Options)
        self._lasers = lasers
        self._digitiser = [] if self._options.or_gate else [settings.digitiser_output]
        self._counted = [*(laser.q_switch_output for laser in lasers), *self._digitiser]
        self._period_s = round(1 / lasers[0].rate_hz, 8)
        self._lead_s = max(laser.q_switch_delay_s for laser in lasers)
        self._delays_s = dict.fromkeys(self._digitiser, self._lead_s + lasers[0].delay_s)
        for laser in lasers:
            light_s = self._delays_s[laser.q_switch_output] = self._lead_s + laser.delay_s
            self._delays_s[laser.lamp_output] = light_s - laser.q_switch_delay_s
        self._require_possible()
        self._channel = Channel(settings.port("visa", 9600), _DIALECT, open_link, runtime)
        self._runtime = runtime
        self._burst: tuple[int, list[int]] | None = None
        self._loaded = self._armed = self._fired = False
        self._stopped_s = 0.0

    def connect(self) -> str:
        self._channel.open()
        self._loaded = False
        self.stop()
        return self._channel.probe()

    def disconnect(self) -> None:
        self._channel.close()

    def run_lamps(self) -> None:
        self.disarm()
        self._require_wiring()
        if not (self._loaded and self.is_running()):
            self._pause()
            self._load_timing()
            self._start_lamps()

    def load_burst(self, pulse_counts: tuple[int, ...], *, trigger_digitiser: bool) -> None:
        self.disarm()
        self._require_wiring()
        if len(set(pulse_counts) - {0}) != 1:
            raise DeviceError("gives every laser of a burst one count", "Ask for equal counts.")
        self._set("BURC", max(pulse_counts))
        firing = zip(self._lasers, pulse_counts, strict=True)
        outputs = [laser.q_switch_output for laser, count in firing if count]
        self._burst = max(pulse_counts), outputs + self._digitiser * trigger_digitiser
        self._channel.send("REMT")  # Locks its keypad, but for the LOCAL key.

    def arm(self) -> float:
        if not (self._burst and self._loaded):
            raise DeviceError(
                "was armed before its lamps and a burst were loaded", "Prepare again."
            )
        count, outputs = self._burst
        self._require_wiring()
        self._pause()
        self._set("BURM", 1)
        if not (self._holds("BURC", count) and self._holds("BURP", self._period_s)):
            raise DeviceError("no longer holds its burst's count and period", _REMEDY)
        for output in outputs:
            self._set("LAMP", output, self._options.amplitude_v)
        self._armed = True
        return self._stopped_s + self._period_s

    def fire(self) -> Firing:
        if not self._armed:
            raise DeviceError("was fired without being armed", "Prepare again.")
        self._armed, self._fired, self._burst = False, True, None
        if (error := self._channel.ask_once("*CLS;*TRG;LERR?", matching(r"\d+"))[0]) != "0":
            raise DeviceError(f"refused its trigger with error {error}", _REMEDY)
        return Firing(self._channel.sent_s + self._lead_s, self._channel.answered_s + self._lead_s)

    def disarm(self) -> None:
        fired = self._fired
        self._armed, self._burst = False, None
        self._park()
        if fired:
            self._pause()
            self._start_lamps()
        self._channel.send("LCAL")

    def stop(self) -> None:
        self._armed, self._burst = False, None
        parks = (f"LAMP {output},{_PARKED_V}" for output in self._counted)
        self._channel.send(";".join([f"TSRC {_SINGLE_SHOT}", *parks, "BURM 0"]))
        self._pause()
        self._park()
        self._channel.send("LCAL")

    def is_running(self) -> bool:
        """A burst that has run out still counts, though its lamps rest until `disarm` or `stop`."""
        return not self._holds("TSRC", _SINGLE_SHOT) or (self._fired and self._holds("BURM", 1))

    def shortfalls(self) -> Iterator[Shortfall]:
        yield Shortfall(
            "a pulse generator whose outputs can be switched off",
            "A DG645's outputs can only be turned down, and its manual gives no command that "
            "ends a running burst, so a stop cannot be relied on.",
            layer=4,
        )

    def checks(self) -> Iterator[Check]:
        yield gate_check(self._settings)
        yield Check(
            "warning",
            "Between bursts, its Q-switch outputs still pulse, at 0.5 V into 50 Ω.",
            "End each trigger cable in 50 Ω. Without that, the pulses are 1 V.",
        )

    def _require_possible(self) -> None:
        if len({laser.rate_hz for laser in self._lasers}) > 1:
            raise ValueError("a DG645 runs all its lasers at one rate_hz")
        if len(self._lasers) > 1 and not self._options.or_gate:
            raise ValueError(
                "a DG645 has four outputs, and two lasers need five; trigger the digitisers from "
                "an OR gate on the Q-switch outputs, and set options.or_gate = true"
            )
        if (highest := max(self._delays_s)) > 4:
            raise ValueError(f"there is no output {highest}; 1 to 4 are AB, CD, EF and GH")
        if set(self._counted).intersection(self._settings.active_low_outputs):
            raise ValueError("only lamp outputs can be active low; turning one down makes an edge")
        if max(self._delays_s.values()) + self._settings.trigger_width_us / 1e6 >= self._period_s:
            raise ValueError("a laser's delay_ms is too close to its period")

    def _require_wiring(self) -> None:
        if not self._holds("ADVT", 0):  # A lab may rely on its hold-off to limit the pulse rate.
            raise DeviceError(
                "has advanced triggering on, whose hold-off and prescalers could drop pulses",
                "If nothing relies on them, turn advanced triggering off on its panel.",
            )
        if (gated := _GATED_OUTPUTS.get(round(self._get("INHB")[0]))) is None:
            raise DeviceError(
                "has its gate set to inhibit triggers, which would not end a burst",
                'On its panel, set INHIBIT to AB CD EF GH. Then write gate = "low_enables".',
            )
        covered = gated >= max(laser.q_switch_output for laser in self._lasers)
        found = "low_enables" if covered else "only some outputs" if gated else "none"
        require_gate(self._settings, found)
        for output in self._delays_s:
            require_polarity(self._settings, output, active_low=self._holds("LPOL", output, 0))
        if raised := [output for output in self._counted if self._get("LOFF", output)[0] > 0]:
            raise DeviceError(
                f"has an offset on output {raised[0]}, which could trigger it between bursts",
                "Set that offset to 0 V on its panel.",
            )

    def _load_timing(self) -> None:
        self._set("TRAT", round(1 / self._period_s, 6))
        self._set("BURP", self._period_s)
        self._set("BURD", 0)
        for output, delay_s in self._delays_s.items():
            # Output n rises on channel 2n, here counted from T0, and falls on the next.
            self._set("DLAY", 2 * output, 0, round(delay_s, 9))
            self._set("DLAY", 2 * output + 1, 2 * output, self._settings.trigger_width_us / 1e6)
        self._loaded = True

    def _start_lamps(self) -> None:
        self._runtime.sleep(self._stopped_s + self._period_s - self._runtime.now_s())
        self._set("TSRC", _INTERNAL)

    def _pause(self) -> None:
        self._set("TSRC", _SINGLE_SHOT)
        self._set("BURM", 0)
        if int(self._get("*STB")[0]) & _IN_BURST:
            raise DeviceError("did not end its burst", "Turn the lasers' keys off.")
        self._fired, self._stopped_s = False, self._runtime.now_s()
        self._runtime.sleep(max(self._delays_s.values()))  # A cycle that has begun may run out.

    def _park(self) -> None:
        for output in self._counted:
            self._set("LAMP", output, _PARKED_V)

    def _set(self, name: str, *values: float) -> None:
        """Reads first, since any change of a setting can cost a delay cycle."""
        if not self._holds(name, *values):
            command = f"{name} {','.join(f'{value:.12g}' for value in values)}"
            error = self._channel.ask(f"*CLS;{command};LERR?", matching(r"\d+"))[0]
            if error != "0" or not self._holds(name, *values):
                raise DeviceError(f"did not keep {command} (error {error})", _REMEDY)

    def _holds(self, name: str, *values: float) -> bool:
        """Of several values, the first names the channel."""
        channel, wanted = (values[:1], values[1:]) if len(values) > 1 else ((), values)
        found = self._get(name, *channel)
        return len(found) == len(wanted) and all(
            math.isclose(a, b, abs_tol=1e-10) for a, b in zip(found, wanted, strict=True)
        )

    def _get(self, name: str, *channel: float) -> list[float]:
        query = f"{name}?{''.join(map(str, channel))}"
        return [float(one) for one in self._channel.ask(query, matching(_NUMBERS))[0].split(",")]
