import shutil

import numpy as np
import pytest
import SimpleITK as sitk  # noqa: N813
from pydicom import Dataset
from pydicom.uid import EnhancedMRImageStorage, MRImageStorage, generate_uid
from scipy import ndimage

from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.pact.mri import breast_volume
from ringscan_analysis.pact.mri_series import Mri, load_mri
from tests.imaging.command import run

AXIAL, SAGITTAL = ([1, 0, 0], [0, 1, 0]), ([0, 1, 0], [0, 0, -1])


def write_series(folder, volume, axes=AXIAL, number=1, phases=(1,), **tags):
    """`volume` is `[x, y, z]` in the patient's axes, at 1 mm. File names are in no useful order."""
    folder.mkdir(exist_ok=True)
    series, axial = generate_uid(), axes == AXIAL
    slices = volume.transpose(2, 1, 0) if axial else volume.transpose(0, 2, 1)[:, ::-1]
    for phase, gain in enumerate(phases):
        for n, pixels in enumerate(slices):
            one = Dataset()
            one.set_pixel_data((gain * pixels).astype(np.uint16), "MONOCHROME2", 16)
            one.SOPClassUID, one.Modality = MRImageStorage, "MR"
            one.SeriesInstanceUID, one.SeriesNumber = series, number
            one.InstanceNumber = phase * len(slices) + len(slices) - n
            one.PixelSpacing, one.ImageOrientationPatient = [1, 1], [*axes[0], *axes[1]]
            one.ImagePositionPatient = [0, 0, n] if axial else [n, 0, volume.shape[2] - 1]
            one.update(tags)
            one.save_as(folder / f"{number}-{phase}-{n * 37 % 101}-{n}", enforce_file_format=True)
    return folder


def vessel_points():
    """In mm from the breast's middle: to her left, her back and her head."""
    rng = np.random.default_rng(3)
    headings = ndimage.gaussian_filter1d(rng.normal(size=(16, 200, 3)), 30, axis=1)
    steps = 0.25 * headings / np.linalg.norm(headings, axis=2, keepdims=True)
    points = (rng.uniform(-20, 20, (16, 1, 3)) + steps.cumsum(axis=1)).reshape(-1, 3)
    return points[np.linalg.norm(points / [34, 22, 34], axis=1) < 1]


def drawn(indices, shape, sd):
    image = np.zeros(shape)
    image[tuple(np.rint(indices).astype(int).T)] = 1
    image = ndimage.gaussian_filter(image, sd)
    return image / image.max()


def seen_from(points, yaw_deg, pitch_deg, roll_deg):
    """Rows and columns in mm, for an eye that has moved towards her left and then her head."""
    yaw, pitch, roll = np.radians([yaw_deg, pitch_deg, roll_deg])
    eye = np.array([np.sin(yaw) * np.cos(pitch), -np.cos(yaw) * np.cos(pitch), np.sin(pitch)])
    right = np.array([np.cos(yaw), np.sin(yaw), 0])
    flat = (points @ right + 1j * (points @ np.cross(eye, right))) * np.exp(1j * roll)
    return np.column_stack([-flat.imag, flat.real])


def test_the_view_of_a_projection_is_found_again(capsys, tmp_path):
    points, middle = vessel_points(), np.array([40, 28, 40])
    tissue = np.linalg.norm((np.indices((80, 56, 80)).T - middle) / [37, 25, 37], axis=-1).T < 1
    noise = np.random.default_rng(0).rayleigh(10, tissue.shape)
    volume = 150 * tissue + 900 * drawn(points + middle, tissue.shape, 0.7) + noise
    write_series(tmp_path / "mri", volume, SAGITTAL)
    pact = seen_from(points[::-1][: len(points) * 3 // 4], 24, -13, 7) * 1.08 + [44, 50]
    np.save(tmp_path / "pact.npy", drawn(pact / 0.4, (240, 240), 1))

    paths, options = (
        (tmp_path / "pact.npy", tmp_path / "mri"),
        ("--pixel-mm", 0.4, "--side", "left"),
    )
    status, document, _ = run(
        capsys, "pact", "mri", *paths, *options, "--out", tmp_path / "out", "--json"
    )

    view = document["view"]
    assert (status, document["notes"]) == (0, [])
    assert [view["yaw_deg"], view["pitch_deg"], view["roll_deg"]] == pytest.approx(
        [24, -13, 7], abs=3
    )
    assert view["scale"] == pytest.approx(1.08, abs=0.03)
    assert view["correlation"] > view["frontal_correlation"] + 0.2
    assert (tmp_path / "out/side-by-side.png").is_file()


SMALL = np.random.default_rng(1).integers(100, 200, (6, 7, 8))


@pytest.mark.parametrize("axes", [AXIAL, SAGITTAL])
def test_slices_in_any_direction_give_one_upright_volume(tmp_path, axes):
    write_series(tmp_path, SMALL, axes)
    shutil.copy(tmp_path / "1-0-0-0", tmp_path / "copy")
    (tmp_path / "notes.txt").write_text("not DICOM")

    volume = breast_volume(load_mri(tmp_path), "left", 60)

    assert np.allclose(volume, SMALL.transpose(1, 2, 0)[:, ::-1])


def test_an_enhanced_file_is_a_whole_volume(tmp_path):
    def items(**tags):
        item = Dataset()
        item.update(tags)
        return [item]

    one = Dataset()
    one.set_pixel_data(np.ascontiguousarray(SMALL.T, np.uint16), "MONOCHROME2", 16)
    one.SOPClassUID, one.Modality = EnhancedMRImageStorage, "MR"
    one.SeriesInstanceUID = generate_uid()
    one.SharedFunctionalGroupsSequence = items(
        PixelMeasuresSequence=items(PixelSpacing=[0.5, 0.5], SliceThickness=2),
        PlaneOrientationSequence=items(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
    )
    for name, heights in (("rising", range(0, 16, 2)), ("falling", range(14, -2, -2))):
        one.PerFrameFunctionalGroupsSequence = [
            items(PlanePositionSequence=items(ImagePositionPatient=[0, 0, z]))[0] for z in heights
        ]
        one.save_as(tmp_path / name, enforce_file_format=True)

        image = load_mri(tmp_path / name).image

        places = [image.TransformPhysicalPointToIndex((1, 1.5, z)) for z in heights]
        assert [image[place] for place in places] == list(SMALL[2, 3])


def test_a_series_and_its_phases_are_chosen_and_never_guessed(tmp_path):
    write_series(tmp_path, SMALL, number=3, SeriesDescription="T2")
    write_series(tmp_path, SMALL, number=5, phases=(1, 4))

    with pytest.raises(AnalysisError, match=r"3 \(T2, 8 files\); 5 "):
        load_mri(tmp_path)
    with pytest.raises(AnalysisError, match="has 2 phases"):
        load_mri(tmp_path, 5)
    assert np.array_equal(sitk.GetArrayFromImage(load_mri(tmp_path, 5, 2, 1).image), 3 * SMALL.T)


def test_a_missing_or_damaged_slice_and_the_other_breast_are_refused(tmp_path):
    with pytest.raises(AnalysisError, match="holds no DICOM"):
        load_mri(tmp_path)
    write_series(tmp_path, SMALL, Laterality="R")
    with pytest.raises(AnalysisError, match="MRI is of the other"):
        breast_volume(load_mri(tmp_path), "left", 60)
    middle = tmp_path / "1-0-74-2"
    middle.write_bytes(middle.read_bytes()[:-40])
    with pytest.raises(AnalysisError, match="cannot be read"):
        load_mri(tmp_path)
    middle.unlink()
    with pytest.raises(AnalysisError, match="from 1 to 2 mm apart"):
        load_mri(tmp_path)


def test_of_both_breasts_one_is_taken_from_its_nipple_back():
    volume = np.zeros((8, 60, 300), np.float32)
    volume[:, 10:, 200:260], volume[:, 25:, 40:100], volume[:, 55:] = 100, 70, 120
    mri = Mri(sitk.GetImageFromArray(volume), "1", None)

    left, right = (breast_volume(mri, side, 20) for side in ("left", "right"))

    assert (left.max(), right.max()) == (100, 70)
    assert left[1].any()
    assert right[1].any()
