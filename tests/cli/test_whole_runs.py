"""`ringscan demo` and `ringscan serve`, from start to end."""

import json
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
import xarray

from ringscan import Client
from ringscan.service import demonstration
from ringscan.testing import Bench
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import BenchSettings
from ringscan_storage.reader import open_scan
from tests.api.processes import command, until
from tests.api.support import LONG, assert_dark, pulses

pytestmark = pytest.mark.realtime


@pytest.mark.parametrize("processes", [1, 3], ids=["bench starting", "service starting"])
def test_ctrl_c_while_starting_leaves_no_process_and_no_scan(tmp_path, processes):
    slow_bench = {"RINGSCAN_BENCH_CACHE": ""}  # Or it might have started before the key is pressed.
    with command(tmp_path, "demo", "--small", "--data", tmp_path / "data", **slow_bench) as demo:
        until(lambda: len(demo.descendants()) >= processes)
        demo.press_ctrl_c()
        assert demo.finish() == 1
    assert "Interrupted" in demo.stderr
    assert "Traceback" not in demo.stderr
    assert list(tmp_path.rglob("*.zarr")) == []


def test_ctrl_c_under_light_keeps_the_frames_and_leaves_no_process(tmp_path):
    with command(tmp_path, "demo", "--small", "--data", tmp_path / "data") as demo:
        demo.wait_for("of 390 frames")
        demo.press_ctrl_c()
        assert demo.finish() == 1
    [path] = (tmp_path / "data").glob("*.zarr")
    assert str(path) in demo.stdout
    stored = xarray.open_zarr(path, chunks=None)
    assert stored.attrs["outcome"] == "aborted"
    assert 39 <= stored.sizes["frame"] < 390


def test_ctrl_c_in_serve_ends_the_light_saves_and_leaves_no_process(tmp_path):
    with (
        run_bench(BenchSettings.small(), tmp_path / "rig.toml") as process,
        closing(Bench(process.url, process.pid)) as bench,
        command(
            tmp_path, "serve", "--rig", process.rig_path, "--port", 0, RINGSCAN_TOKEN="mine"
        ) as serving,
        Client(serving.link()[0], "mine") as client,
    ):
        scan = client.start(client.wait(client.prepare(LONG), "ready"))
        until(lambda: client.scan(scan).frames)
        serving.press_ctrl_c()
        serving.press_ctrl_c()
        assert serving.finish() == 0
        assert_dark(bench)
        assert not bench.state()["lamps_flashing"]
        stored = open_scan(scan.path)
        assert stored.attributes["outcome"] == "aborted"
        assert 0 < stored.frames <= len(pulses(bench)) < scan.frames_planned
    assert not (tmp_path / "state/ringscan/token").exists()


def test_the_demo_takes_the_default_scan_and_ends_with_its_picture(whole_demo):
    assert whole_demo.finish() == 0, whole_demo.stderr
    printed = json.loads(whole_demo.stdout)
    picture = Path(printed["picture"])
    assert (printed["verdict"], picture.name) == ("good", "depth-1064nm.png")
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert "Reconstructing" in whole_demo.stderr
    stored = xarray.open_zarr(printed["path"], chunks=None)
    assert Counter(stored.wavelength_nm.values) == {1064: 260, 755: 130}
    assert (stored.attrs["outcome"], stored.attrs["simulated"]) == ("completed", True)
    assert "SIMULATED" in whole_demo.stderr
    assert "Hold your breath" in whole_demo.stderr


def test_the_demos_twin_takes_the_same_scan(whole_demo, tmp_path):
    twin = demonstration.demo(tmp_path, small=True)
    assert whole_demo.finish() == 0, whole_demo.stderr
    printed = json.loads(whole_demo.stdout)
    assert twin.scan.plan.model_dump(mode="json") == printed["plan"]
    assert (twin.scan.outcome, twin.scan.frames) == ("completed", printed["frames"])
    assert twin.picture.name == Path(printed["picture"]).name
    assert twin._repr_png_().startswith(b"\x89PNG")
