"""Where and when each frame of a Photoacoustic Image lies.

Frames are coronal, as viewers expect them: rows run from head to foot, and slices from the nipple
to the chest wall. The volume's own axes are therefore x, -y and -z, from its first pixel.
"""

from collections.abc import Iterable
from datetime import timedelta

import numpy as np
from pydicom.datadict import tag_for_keyword
from pydicom.dataset import Dataset
from pydicom.uid import generate_uid
from pydicom.valuerep import DSfloat

from ringscan_imaging.export.channel import TO_LPS, Channel
from ringscan_imaging.export.dicom_modules import date_time, derived_uid, item, start_of

_DIMENSIONS = {
    "TemporalPositionTimeOffset": "TemporalPositionSequence",
    "ImagePositionVolume": "PlanePositionVolumeSequence",
    "ImageDataTypeSequence": None,  # A functional group itself.
}


def decimals(values: Iterable[float]) -> list[DSfloat]:
    """DICOM gives a decimal 16 characters."""
    return [DSfloat(round(float(value), 9) + 0, auto_format=True) for value in values]


def frame_of_reference(channel: Channel) -> Dataset:
    x_mm, y_mm, z_mm = (channel.image.coordinates(axis) for axis in "xyz")
    to_ring = np.eye(4)
    to_ring[:3, 3] = x_mm[0], -y_mm[-1], z_mm.mean() - z_mm[-1]
    organization = generate_uid(None)
    dimensions = [
        item(
            DimensionOrganizationUID=organization,
            DimensionIndexPointer=tag_for_keyword(attribute),
            FunctionalGroupPointer=tag_for_keyword(group) if group else None,
        )
        for attribute, group in _DIMENSIONS.items()
    ]
    source, axes = channel.record.source, channel.record.axes
    return item(
        FrameOfReferenceUID=derived_uid("patient", source.data_sha256),
        PositionReferenceIndicator="",
        VolumeFrameOfReferenceUID=derived_uid("volume", source.data_sha256, axes),
        UltrasoundAcquisitionGeometry="PATIENT",
        PatientFrameOfReferenceSource="ESTIMATED",
        VolumeToTransducerRelationship="POSITION_VAR" if len(z_mm) > 1 else "FIXED",
        VolumeToTransducerMappingMatrix=to_ring.ravel().tolist(),
        DimensionOrganizationType="3D_TEMPORAL" if axes.shape[0] > 1 else "3D",
        DimensionOrganizationSequence=[item(DimensionOrganizationUID=organization)],
        DimensionIndexSequence=dimensions,
    )


def shared_geometry(channel: Channel) -> Dataset:
    slice_mm, row_mm, column_mm = decimals(channel.record.axes.step[2:])
    measures = item(
        PixelSpacing=[row_mm, column_mm], SliceThickness=slice_mm, SpacingBetweenSlices=slice_mm
    )
    along_row, down_column = TO_LPS @ (1, 0, 0), TO_LPS @ (0, -1, 0)
    return item(
        PixelMeasuresSequence=[measures],
        PlaneOrientationSequence=[
            item(ImageOrientationPatient=decimals([*along_row, *down_column]))
        ],
        PlaneOrientationVolumeSequence=[item(ImageOrientationVolume=[1.0, 0, 0, 0, 1.0, 0])],
    )


def each_frame(channel: Channel) -> list[Dataset]:
    t_s, x_mm, y_mm, z_mm = (channel.image.coordinates(axis) for axis in "txyz")
    start = start_of(channel)
    # A volume's slices all draw on the whole sweep, and a time-lapse's frame on one pulse.
    duration_s = float(np.nanmax(channel.scan.time_s)) if channel.record.kind == "volume" else 0.0
    frames = []
    for t, k in np.ndindex(len(t_s), len(z_mm)):
        begun, z = start + timedelta(seconds=float(t_s[t])), z_mm[-1 - k]
        content = item(
            DimensionIndexValues=[t + 1, k + 1, 1],
            FrameAcquisitionDateTime=date_time(begun),
            FrameReferenceDateTime=date_time(begun + timedelta(seconds=duration_s / 2)),
            FrameAcquisitionDuration=duration_s * 1e3,
        )
        corner = decimals(TO_LPS @ (x_mm[0], y_mm[-1], z))
        frames.append(
            item(
                FrameContentSequence=[content],
                PlanePositionSequence=[item(ImagePositionPatient=corner)],
                PlanePositionVolumeSequence=[item(ImagePositionVolume=[0, 0, float(z_mm[-1] - z)])],
                TemporalPositionSequence=[item(TemporalPositionTimeOffset=float(t_s[t]))],
            )
        )
    return frames
