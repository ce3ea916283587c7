"""Each example rig, and a rig on its first day, on a bench that stands in for it."""

import socket
import tomllib
from pathlib import Path

import numpy as np
import pytest

from ringscan.service.rehearsal import Rehearsal
from ringscan_acquisition.rig_file import load_rig, parse_rig
from ringscan_imaging.jobs.reconstruct import reconstruct
from ringscan_imaging.settings import Settings
from ringscan_simulators.errors import BenchError
from ringscan_simulators.live import LiveBench
from ringscan_simulators.settings import BEADS, BenchSettings
from tests.judge import assert_at_rest, assert_true_to_the_bench
from tests.sonixdaq.bridge import SonixDaqRig
from tests.sonixdaq.conftest import stand_in  # noqa: F401
from tests.virtual_rig import SHORT, VirtualRig

EXAMPLES = Path(__file__).parents[2] / "examples"


def rehearse(rig):
    return Rehearsal.of(rig, BenchSettings.small(), own_size=False)


@pytest.mark.parametrize(
    ("name", "purpose", "frames"),
    [("pact-rig-ni", "patient", 45), ("pact-rig-dg645", "phantom", 30)],
)
def test_an_example_takes_a_two_colour_volume(request, tmp_path, name, purpose, frames):
    rehearsal = rehearse(load_rig(EXAMPLES / f"{name}.toml"))
    more = {"devices": rehearsal.settings.devices, "units": 4, "edit_rig": rehearsal.edit}
    with SonixDaqRig(tmp_path, request.getfixturevalue("stand_in"), **more) as rig:
        rig.boot()
        if purpose == "phantom":
            assert "switched off" in rig.prepare(**SHORT).model_dump_json()
        scan = rig.take(purpose=purpose, **SHORT)
        assert (scan.outcome, scan.frames) == ("completed", frames), scan.reason
        stored = assert_true_to_the_bench(scan.path, rig.bench)
        assert set(stored.wavelength_nm) == {1064, 755}
        assert_at_rest(rig.bench)


def edited(change):
    document = tomllib.loads((EXAMPLES / "pact-rig.toml").read_text(encoding="utf-8"))
    change(document)
    return parse_rig(document)


def first_day(document):
    del document["lasers"][1]
    document["lasers"][0]["meter"] = {"name": "meter", "driver": "none"}
    document["shutter"], document["stage"] = {"driver": "none"}, {"driver": "manual"}
    document["thermometer"] = {"driver": "none", "options": {"temperature_c": 22}}


def test_the_first_day_is_rehearsed_to_an_image(tmp_path):
    rehearsal = rehearse(edited(first_day))
    assert rehearsal.settings.water_c == 22
    bench = {"devices": rehearsal.settings.devices, "phantom": [BEADS[1]], "open_water": True}
    bench |= {"channels_per_unit": 16, "samples": 400, "stamp_blocks": False, "water_c": 22}
    with VirtualRig(tmp_path, edit_rig=rehearsal.edit, **bench) as rig:
        scan = rig.boot().take("timelapse", purpose="phantom", duration_s=0.5, z_mm=20)
        assert scan.outcome == "completed", scan.reason
        assert [pulse.z_mm for pulse in rig.bench.pulses] == [20] * 10

    image = reconstruct(scan.path, tmp_path / "image", Settings(pixel_mm=1, field_mm=100))
    frame = image.read_slice()
    row, column = np.unravel_index(frame.argmax(), frame.shape)
    found_mm = image.coordinates("x")[column], image.coordinates("y")[row]
    assert found_mm == pytest.approx((BEADS[1].x_mm, BEADS[1].y_mm), abs=1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rig: rig["lasers"][1].update(wavelength_nm=800), "1064 and 755 nm, not 800"),
        (lambda rig: rig["ring"].update(diameter_mm=100), "ring_diameter_mm"),
    ],
)
def test_a_rig_that_the_bench_cannot_play_is_refused(change, cause):
    with pytest.raises(BenchError, match=cause):
        Rehearsal.of(edited(change), BenchSettings(), own_size=True)


@pytest.mark.realtime
def test_the_live_bench_moves_its_shutter_aside_for_a_rig_that_never_uses_it():
    live = LiveBench(BenchSettings.small())
    live.spawn(live.run)

    def in_beam_after_using(device, request):
        with socket.create_connection(("127.0.0.1", live.ports[device]), timeout=30) as port:
            port.sendall(request)
            assert port.recv(1)
        with live.now() as bench:
            return bench.shutter_in_beam

    assert in_beam_after_using("pulse_generator", b"*IDN?\r\n")
    assert not in_beam_after_using("daq_0", b"")
    assert in_beam_after_using("shutter", b"id?\r")
