"""The transcript's bytes follow the examples in the DG645's manual, and not the bench."""

import re
from dataclasses import replace

import pytest

from ringscan_drivers.abilities import shortfalls
from ringscan_drivers.contracts.pulse_generator import PulseGeneratorContract
from ringscan_drivers.devices.dg645 import Dg645Generator
from ringscan_drivers.errors import DeviceError
from ringscan_drivers.roles import LaserTiming
from ringscan_drivers.settings import PulseGeneratorSettings
from ringscan_simulators.arrangements import ARRANGEMENTS
from tests.drivers.harnesses import GeneratorOnBench

IDENTITY = (b"*IDN?\n", b"Stanford Research Systems,DG645,s/n004025,ver1.00.00E\r\n")
LASER = LaserTiming(1, 2, 20, 0, 200e-6)


def holds(*pairs):
    return [(f"{query}\n".encode(), f"{reply}\r\n".encode()) for query, reply in pairs]


def changes(query, old, command, new):
    return holds((query, old), (f"*CLS;{command};LERR?", 0), (query, new))


PAUSED = holds(("TSRC?", 5), ("BURM?", 0), ("*STB?", 0))
PARKED = holds(("LAMP?2", "+0.50"), ("LAMP?3", "+0.50"))
LOCAL = [(b"LCAL\n", b"")]
WIRING = holds(("ADVT?", 0), ("INHB?", 5), ("LPOL?3", 1), ("LPOL?2", 1), ("LPOL?1", 1))
WIRING += holds(("LOFF?2", "+0.00"), ("LOFF?3", "+0.00"))


def make(link, runtime, lasers=(LASER,), **changed):
    fields = {"gate": "low_enables", "digitiser_output": 3, "options": {"amplitude_v": 4}} | changed
    settings = PulseGeneratorSettings(driver="dg645", address="TCPIP::d::5025::SOCKET", **fields)
    return Dg645Generator(settings, lasers, link.open, runtime)


def test_one_lasers_burst(link, runtime):
    generator = make(link, runtime)
    stop = (b"TSRC 5;LAMP 2,0.5;LAMP 3,0.5;BURM 0\n", b"")
    with link.expect(stop, IDENTITY, *PAUSED, *PARKED, *LOCAL, IDENTITY):
        generator.connect()

    script = PARKED + LOCAL + WIRING + PAUSED
    script += changes("TRAT?", "+1000.000000", "TRAT 20", "+20.000000")
    script += changes("BURP?", "+0.000100000000", "BURP 0.05", "+0.050000000000")
    script += holds(("BURD?", "+0.000000000000"))
    for rise, delay in ((6, "0.0002"), (4, "0.0002"), (2, None)):
        zero = (f"DLAY?{rise}", "0,+0.000000000000")
        script += (
            changes(*zero, f"DLAY {rise},0,{delay}", "0,+0.000200000000") if delay else holds(zero)
        )
        fall = (f"DLAY?{rise + 1}", f"{rise},+0.000000010000")
        script += changes(*fall, f"DLAY {rise + 1},{rise},1e-05", f"{rise},+0.000010000000")
    with link.expect(*script, *changes("TSRC?", 5, "TSRC 0", 0)):
        generator.run_lamps()

    count = changes("BURC?", 5, "BURC 260", 260)
    with link.expect(*PARKED, *LOCAL, *WIRING, *count, (b"REMT\n", b"")):
        generator.load_burst((260,), trigger_digitiser=True)
    script = (
        WIRING + changes("TSRC?", 0, "TSRC 5", 5) + PAUSED[1:] + changes("BURM?", 0, "BURM 1", 1)
    )
    script += holds(("BURC?", 260), ("BURP?", "+0.050000000000"))
    script += [
        line for n in (2, 3) for line in changes(f"LAMP?{n}", "+0.50", f"LAMP {n},4", "+4.00")
    ]
    with link.expect(*script, *holds(("*CLS;*TRG;LERR?", 0))):
        generator.arm()
        generator.fire()

    still_going = holds(("TSRC?", 5), ("BURM?", 0), ("*STB?", 6))
    with link.expect(stop, *still_going), pytest.raises(DeviceError, match="did not end its burst"):
        generator.stop()


def test_it_keeps_a_rig_to_phantoms(link, runtime):
    assert [one.layer for one in shortfalls(make(link, runtime))] == [4]


@pytest.mark.parametrize(
    ("lasers", "changed", "cause"),
    [
        ([LASER, LaserTiming(3, 4, 10, 0.025, 150e-6)], {}, "one rate_hz"),
        ([LASER, LaserTiming(3, 4, 20, 0.025, 150e-6)], {}, "two lasers need five"),
        ([replace(LASER, lamp_output=5)], {}, "no output 5"),
        ([LASER], {"active_low_outputs": [2]}, "only lamp outputs"),
    ],
)
def test_what_it_cannot_do_is_refused_with_the_rig_file(link, runtime, lasers, changed, cause):
    with pytest.raises(ValueError, match=cause):
        make(link, runtime, lasers, **changed)


@pytest.mark.parametrize(
    ("keyed_in", "cause"),
    [
        ("ADVT 1", "advanced triggering"),
        ("INHB 0", '"none"'),
        ("INHB 1", "would not end a burst"),
        ("INHB 3", "only some outputs"),
        ("LOFF 2,1", "offset on output 2"),
    ],
)
def test_its_inhibit_and_levels_are_checked_and_left_alone(runtime, keyed_in, cause):
    harness = GeneratorOnBench(runtime, devices=ARRANGEMENTS["dg645"])
    harness.bench.generator.answer(keyed_in)
    harness.driver.connect()
    with pytest.raises(DeviceError, match=cause):
        harness.driver.run_lamps()
    assert not [line for line in harness.received() if re.search(rb"(ADVT|INHB|LOFF) ", line)]


def test_its_keypad_is_locked_from_loading_until_the_stop(runtime):
    harness = GeneratorOnBench(runtime, devices=ARRANGEMENTS["dg645"])
    harness.driver.connect()
    PulseGeneratorContract().exercise(harness)
    assert harness.bench.generator.keypad_locked
    harness.driver.stop()
    runtime.sleep(0.01)
    assert not harness.bench.generator.keypad_locked
