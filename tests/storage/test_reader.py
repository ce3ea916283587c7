import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr

from ringscan_storage import chunks
from ringscan_storage.reader import (
    ScanError,
    newest_frame,
    open_scan,
    read_attributes,
    read_skin_pulses,
)
from ringscan_storage.verify import verify_scan
from tests.storage.scans import (
    FRAMES,
    assert_holds,
    begin,
    chunk,
    flip_bit,
    labels,
    signal,
    skin_pulses,
)

pytestmark = pytest.mark.filterwarnings("error", "default::ResourceWarning")


@pytest.mark.parametrize("frames", [0, 1, FRAMES])
def test_xarray_opens_a_scan_with_no_warning(path, frames):
    begin(path, range(frames)).finish("aborted", {}, skin_pulses(frames))
    data = xr.open_zarr(path, chunks=None).load()
    assert (data.signal.dims, data.signal.dtype) == (("frame", "element", "sample"), np.int16)
    assert data.signal.values.tolist() == [signal(n).tolist() for n in range(frames)]
    for name in ("pulse_index", "time_s", "wavelength_nm", "z_mm", "energy_mj", "fluence_mj_cm2"):
        assert data[name].values.tolist() == [getattr(labels(n), name) for n in range(frames)]
    assert data.element_x_mm.dims == data.element_y_mm.dims == ("element",)
    assert all(array.attrs["units"] for array in data.values())
    assert data.attrs == read_attributes(path)
    pulses = xr.open_zarr(path, group="skin_pulses", chunks=None)
    assert pulses.measured.values.tolist() == [pulse.measured for pulse in skin_pulses(frames)]


def test_zarr_reads_the_arrays_without_the_consolidated_copy(scan):
    group = zarr.open_group(scan, mode="r", use_consolidated=False)
    assert np.array_equal(dict(group.arrays())["signal"][3], signal(3))
    chunk(scan, 3).unlink()
    assert (group["signal"][3] == -32768).all()


def test_a_scan_from_the_first_release_opens_whole(tmp_path):
    """Never make this archive again: it stands for the scans that labs already have."""
    shutil.unpack_archive(Path(__file__).parent / "released" / "format-1.zip", tmp_path)
    path = tmp_path / "format-1.zarr"
    assert_holds(path, range(FRAMES))
    assert read_skin_pulses(path) == skin_pulses()
    assert not verify_scan(path).problems


def test_a_scan_that_xarray_saved_again_still_opens(scan, tmp_path):
    data = xr.open_zarr(scan, chunks=None).load().drop_encoding()
    data.to_zarr(tmp_path / "copy.zarr", consolidated=False)
    assert_holds(tmp_path / "copy.zarr", range(FRAMES))


def test_a_frame_is_read_into_the_callers_array_only_if_that_fits(scan):
    opened, out = open_scan(scan), signal(0)
    assert opened.read_frame(3, out) is out
    assert np.array_equal(out, signal(3))
    locked = np.frombuffer(out.tobytes(), out.dtype).reshape(out.shape)
    for unfit in (out[1:], out.view(np.uint16), out[::-1], np.asfortranarray(out), locked):
        with pytest.raises(ValueError, match="writable, contiguous"):
            opened.read_frame(1, unfit)
    assert np.array_equal(out, signal(3))


def test_a_chunk_that_is_sealed_but_is_not_blosc_is_refused(scan):
    garbled = chunk(scan, 0).read_bytes()[:-4]
    garbled = chunks.sealed(b"\xff" + garbled[1:])
    with pytest.raises(ScanError, match="Frame 0 cannot be decompressed"):
        chunks.decode_frame(garbled, signal(0), "Frame 0")


def test_a_missing_damaged_or_misplaced_frame_is_refused_by_number(scan):
    chunk(scan, 1).unlink()
    flip_bit(chunk(scan, 2), 40)
    chunk(scan, 3).write_bytes(b"")
    shutil.copy(chunk(scan, 0), chunk(scan, 4))
    opened = pickle.loads(pickle.dumps(open_scan(scan)))
    for frame, cause in {1: "missing", 2: "damaged", 3: "damaged", 4: "data of frame 0"}.items():
        with pytest.raises(ScanError, match=f"Frame {frame} .*{cause}"):
            opened.read_frame(frame)
    assert np.array_equal(opened.read_frame(5), signal(5))
    with pytest.raises(IndexError, match="no frame 6"):
        opened.read_frame(6)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        ("[" * 100_000, "damaged"),
        ('{"attributes": {"ome": {}}}', "not a scan"),
        ('{"attributes": {"format_version": 2}}', "format 2.*Upgrade"),
    ],
    ids=["cut off", "a list", "nested", "foreign", "newer"],
)
def test_a_folder_that_is_no_readable_scan_is_refused(scan, document, cause):
    (scan / "zarr.json").write_text(document)
    for read in (open_scan, read_attributes, newest_frame):
        with pytest.raises(ScanError, match=cause):
            read(scan)


def test_arrays_of_different_lengths_are_refused(scan):
    document = json.loads((scan / "z_mm/zarr.json").read_text())
    (scan / "z_mm/zarr.json").write_text(json.dumps(document | {"shape": [5]}))
    with pytest.raises(ScanError, match="z_mm has 5 values, but the signal has 6 frames"):
        open_scan(scan)


def test_a_scan_can_be_watched_while_it_is_written(path):
    writer = begin(path)
    assert newest_frame(path) is None
    for pulse in range(2):
        writer.append(signal(pulse), labels(pulse))
        newest = newest_frame(path)
        assert (newest.index, newest.labels) == (pulse, labels(pulse))
        assert np.array_equal(newest.signal, signal(pulse))
    with (path / "journal").open("ab") as journal:
        journal.write(bytes(100))
    assert newest_frame(path).index == 1
    assert_holds(path, range(2))
    writer.finish("aborted", {}, None)
    assert newest_frame(path).labels == labels(1)
