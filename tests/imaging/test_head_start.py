"""Work during the breath-hold, beside a real writer on a virtual clock."""

import shutil

import numpy as np
import pytest

from ringscan_acquisition.phases import Phase
from ringscan_imaging.focus import acoustics
from ringscan_imaging.jobs.head_start import HeadStart
from ringscan_imaging.jobs.pace import MOST_DELAY_S
from ringscan_imaging.jobs.quick_look import quick_look
from ringscan_imaging.jobs.reconstruct import reconstruct
from ringscan_imaging.settings import Settings
from ringscan_imaging.signals.forecast import Forecast
from ringscan_imaging.signals.memory import Memory
from ringscan_imaging.signals.source import Source
from ringscan_simulators.settings import BenchSettings
from ringscan_storage.chunks import frame_path
from ringscan_storage.reader import Scan, ScanError
from tests.imaging.scans import begin, change_attributes, pulses, render
from tests.virtual_rig import VirtualRig

BENCH = BenchSettings.small(phantom="breast", channels_per_unit=24)
"""The smallest ring that is given a map."""
AS_DESCRIBED = BENCH.model_copy(update={"element_height_mm": 80})
"""With so narrow a cone along z, a short sweep has a map to fit before its end."""
SETTINGS = Settings(pixel_mm=2)


@pytest.fixture(scope="module", autouse=True)
def _coarse_looks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ringscan_imaging.jobs.sketch._PIXELS_ACROSS", 96)
        yield


@pytest.fixture(scope="module")
def frames():
    return [(render(BENCH, pulse), pulse) for pulse in pulses(BENCH, 3, (26, 40))]


class Hold:
    """Time passes as the head start sleeps or reads a frame, and frames are stored as it does."""

    def __init__(self, path, frames, stall_s=(0, 0), aborted_at=None):
        self.writer, self.memory = begin(path, AS_DESCRIBED, len(frames)), Memory()
        self.path, self._due, self._stall_s = path, frames[:aborted_at], stall_s
        self._aborted = aborted_at is not None
        self.now_s, self.read_s, self.reads_s = 0, 0.002, []

    def wait(self, seconds):
        self.now_s += seconds
        if not self._stall_s[0] <= self.now_s < self._stall_s[1]:
            while self._due and self._due[0][1].time_s <= self.now_s:
                self.writer.append(*self._due.pop(0))

    def take(self, settings=SETTINGS, preview_is_late=lambda: False):
        def read(scan, frame, read_frame=Scan.read_frame):
            self.reads_s.append(self.now_s)
            self.wait(self.read_s if self._due else 0)
            return read_frame(scan, frame)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Scan, "read_frame", read)
            state, clock = (lambda: bool(self._due), preview_is_late), lambda: self.now_s
            HeadStart(self.path, self.memory, settings, *state, now_s=clock, sleep=self.wait).run()
        self.writer.finish("aborted" if self._aborted else "completed", {}, None)
        return self


@pytest.fixture(scope="module")
def held(tmp_path_factory, frames):
    return Hold(tmp_path_factory.mktemp("held") / "scan.zarr", frames).take()


@pytest.fixture
def scan(held, tmp_path):
    return shutil.copytree(held.path, tmp_path / "scan.zarr")


@pytest.fixture
def reads(monkeypatch):
    def read(scan, frame, read_frame=Scan.read_frame):
        frames.append(frame)
        return read_frame(scan, frame)

    frames = []
    monkeypatch.setattr(Scan, "read_frame", read)
    return frames


def looked_at(scan, memory=None):
    look = quick_look(scan, memory=memory)
    picture = (scan / look.picture).read_bytes()
    (scan / "annotations/checks.json").unlink()
    return look, picture


def test_the_quick_look_is_the_same_and_has_no_frame_left_to_read(held, scan, reads):
    early = looked_at(scan, held.memory)
    assert reads == []
    assert early == looked_at(scan)


def test_the_image_is_the_same_and_only_the_last_frames_and_maps_are_left(
    held, scan, tmp_path, reads, monkeypatch
):
    def fit(*section, plausible_map=acoustics.plausible_map):
        fitted.append(section)
        return plausible_map(*section)

    fitted = []
    monkeypatch.setattr(acoustics, "plausible_map", fit)
    early = reconstruct(scan, tmp_path / "early", SETTINGS, memory=held.memory)
    first_read, maps_left = min(reads), len(fitted)
    plain = reconstruct(scan, tmp_path / "plain", SETTINGS)
    assert first_read > 70
    assert maps_left < len(fitted) - maps_left
    assert early.record == plain.record
    for z in range(len(plain.coordinates("z"))):
        for c in (0, 1):
            assert np.array_equal(early.read_slice(c=c, z=z), plain.read_slice(c=c, z=z))


def test_a_frame_that_was_damaged_after_its_early_use_is_still_refused(held, scan, tmp_path):
    chunk = frame_path(scan, 0)
    content = bytearray(chunk.read_bytes())
    content[100] ^= 1
    chunk.write_bytes(content)
    with pytest.raises(ScanError, match="Frame 0 is damaged"):
        quick_look(scan, memory=held.memory)
    with pytest.raises(ScanError, match="Frame 0 is damaged"):
        reconstruct(scan, tmp_path, SETTINGS, memory=held.memory)


@pytest.mark.parametrize(
    "change", [{"outcome": "failed"}, {"outcome": "aborted"}, {"water_temperature_c": 30}]
)
def test_a_scan_that_ends_badly_or_with_other_facts_uses_none_of_it(held, scan, reads, change):
    change_attributes(scan, **change)
    early, read_with_memory = looked_at(scan, held.memory), sorted(reads)
    reads.clear()
    assert (early, read_with_memory) == (looked_at(scan), sorted(reads))


def test_a_channel_that_fails_late_is_left_out_of_the_early_frames_too(tmp_path, frames):
    late = [(signal.copy(), pulse) for signal, pulse in frames]
    for signal, _ in late[70:]:
        signal[5] = np.random.default_rng(0).integers(-1500, 1500, signal.shape[1])
    held = Hold(tmp_path / "scan.zarr", late).take(None)
    look, picture = looked_at(held.path, held.memory)
    assert look.checks.channels[5] == "noisy"
    assert (look, picture) == looked_at(held.path)


def test_the_instruments_scan_ends_as_it_was_forecast_and_finds_the_early_work(tmp_path):
    memory, first = Memory(), np.arange(5)
    with VirtualRig(tmp_path, channels_per_unit=8, samples=400) as rig:
        rig.boot()
        rig.begin(duration_s=2, z_end_mm=6)
        rig.until(lambda: rig.scan.frames > 20)
        early = Forecast(rig.scan.path, memory)
        early.remembered(("work",), first, lambda: "early")
        late = Source(rig.until_phase(Phase.DONE).path, memory)
    assert late.remembered(("work",), first, lambda: "late") == "early"
    assert early.frames_stored < 30
    assert np.array_equal(early.scan.wavelength_nm, late.scan.wavelength_nm)
    assert early.scan.z_mm == pytest.approx(late.scan.z_mm, abs=0.2)


def test_it_gives_way_while_the_writer_is_behind_and_goes_on_afterwards(tmp_path, frames):
    # So slow that it always has work in hand.
    hold = Hold(tmp_path / "scan.zarr", frames, stall_s=(1, 2), aborted_at=75)
    hold.read_s = 0.06
    reads_s = np.array(hold.take().reads_s)
    noticed_s = 1 + MOST_DELAY_S + 0.1
    assert ((reads_s > 1) & (reads_s < noticed_s)).any()
    assert not ((reads_s > noticed_s) & (reads_s < 2)).any()
    assert (reads_s > 2).any()
    assert reads_s.max() < 2.6  # It ends with the scan.


def test_only_the_verdicts_work_goes_on_beside_a_preview_that_is_late(tmp_path, frames):
    def reads_s(name, settings):
        hold = Hold(tmp_path / name, frames, aborted_at=60)
        return np.array(hold.take(settings, lambda: hold.now_s < 1.5).reads_s)

    for_the_verdict, for_both = reads_s("a.zarr", None), reads_s("b.zarr", SETTINGS)
    assert 0 < (for_the_verdict < 1.5).sum() == (for_both < 1.5).sum()
    assert len(for_both) > len(for_the_verdict)
