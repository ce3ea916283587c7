import cProfile
import sys

import numpy as np
import pytest
from numba.core import event
from numba.extending import is_jitted

from ringscan_imaging.beamform.backprojection import _kept_fans
from ringscan_imaging.geometry import Grid
from ringscan_imaging.jobs.preview import Preview
from ringscan_imaging.jobs.quick_look import quick_look
from ringscan_imaging.jobs.warm_up import warm_up, warm_up_preview
from ringscan_imaging.threads import sparingly
from tests.imaging.scans import SMALL, begin, points, pulses, render


def test_it_follows_a_scan_as_it_is_written_and_skips_what_it_missed(tmp_path):
    writer = begin(tmp_path / "scan.zarr", SMALL, 30)
    preview, fired = Preview(writer.path), list(pulses(SMALL, 1))
    assert preview.newest() is None
    for batch in (fired[:1], fired[1:5]):
        for pulse in batch:
            writer.append(render(SMALL, pulse, bad_elements={"dead_channels": [4]}), pulse)
        section = preview.newest()
        assert (section.frame, section.labels) == (batch[-1].pulse_index, batch[-1])
        assert preview.newest() is None
    assert (section.values.shape, section.picture.size) == ((256, 256), (512, 512))
    assert section.channels.index("dead") == 4

    writer.append(render(SMALL, fired[5]), fired[5])
    writer.finish("aborted", {}, None)
    assert preview.newest().frame == 5
    assert preview.newest() is None


def test_following_shows_each_frame_of_one_wavelength_until_it_falls_behind(tmp_path):
    writer = begin(tmp_path / "scan.zarr", SMALL, 30)
    preview, fired = Preview(writer.path), list(pulses(SMALL, 1))

    def shown_s(batch):
        for pulse in batch:
            writer.append(render(SMALL, pulse), pulse)
        return [section.labels.time_s for section in iter(lambda: preview.following(1064), None)]

    assert shown_s(fired[:6]) == pytest.approx([0, 0.05, 0.1, 0.15])
    assert shown_s(fired[6:29]) == pytest.approx([0.65, 0.7, 0.75, 0.8, 0.85, 0.9])
    writer.finish("aborted", {}, None)
    assert preview.following(1064) is None


@pytest.mark.parametrize("tissue_speed_m_s", [1470, None], ids=["rig file", "autofocus"])
def test_a_target_in_tissue_is_sharp_and_in_its_place(tmp_path, tissue_speed_m_s):
    bench = points([(20.1, -30.3, 20)], skin_counts=100)
    pulse = next(pulses(bench, 1, (20, 20)))
    writer = begin(tmp_path / "scan.zarr", bench, 1, tissue_speed_m_s=tissue_speed_m_s)
    writer.append(render(bench, pulse), pulse)
    section, grid = Preview(writer.path).newest(), Grid(0.6, 256, 256)
    row, column = np.unravel_index(section.values.argmax(), (256, 256))
    assert (grid.x_mm[column], grid.y_mm[row]) == pytest.approx((20.1, -30.3))
    near = section.values[row - 5 : row + 6, column - 5 : column + 6]
    assert np.count_nonzero(near > near.max() / 2) <= 5
    assert sum(section.picture.getpixel((2 * column, 511 - 2 * row))) > 500


def kernels_run_by(work):
    _kept_fans.cache_clear()
    with sparingly(lambda: None), cProfile.Profile() as profile:
        work()
    modules = [one for name, one in list(sys.modules.items()) if name.startswith("ringscan_imag")]
    kernels = {f.py_func.__code__ for one in modules for f in vars(one).values() if is_jitted(f)}
    names = {entry.code.co_name for entry in profile.getstats() if not isinstance(entry.code, str)}
    return names & {code.co_name for code in kernels}


def test_the_preview_needs_no_kernel_that_is_compiled_after_its_own(scan):
    warm_up_preview()
    assert set() < kernels_run_by(Preview(scan).newest) <= kernels_run_by(warm_up_preview)


def test_nothing_is_left_to_compile_after_the_warm_up(scan):
    warm_up()
    with event.install_recorder("numba:compiler_lock") as compiling:
        Preview(scan).newest()
        quick_look(scan)
    assert not compiling.buffer
