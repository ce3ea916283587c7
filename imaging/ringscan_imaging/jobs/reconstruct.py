"""One scan to one reconstruction, with its pictures."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ringscan_imaging.assemble.heights import SLICE_MM
from ringscan_imaging.assemble.sample import Sample, looks_inverted
from ringscan_imaging.assemble.timelapse import Sections, timeline
from ringscan_imaging.assemble.volume import Sweep
from ringscan_imaging.checks.image import Imaged
from ringscan_imaging.checks.scan import check_scan, survey, working_elements
from ringscan_imaging.errors import ImagingError
from ringscan_imaging.focus.acoustics import Acoustics
from ringscan_imaging.geometry import Elements, Floats, Grid
from ringscan_imaging.pictures.drawing import encoded
from ringscan_imaging.pictures.speed_map import SPEED_PICTURE, speed_picture
from ringscan_imaging.pictures.vessels import white_level
from ringscan_imaging.progress import Progress, Step, no_progress
from ringscan_imaging.settings import Settings
from ringscan_imaging.signals.filtering import TraceFilter
from ringscan_imaging.signals.memory import Memory
from ringscan_imaging.signals.source import Source
from ringscan_imaging.store.gallery import draw_timelapse, draw_volume, labels_of
from ringscan_imaging.store.image_store import Reconstruction, create_image, seal_image
from ringscan_imaging.store.origin import Origin
from ringscan_imaging.store.record import Axes, Record
from ringscan_imaging.store.slices import Place, read_slice, write_slice
from ringscan_imaging.store.speed_store import speed_grid, write_speeds
from ringscan_imaging.store.stored import folder_for
from ringscan_imaging.store.workspace import claimed, drafting
from ringscan_imaging.threads import in_turn
from ringscan_storage.provenance import note_result

AnyPath = str | os.PathLike[str]
_Batch = list[tuple[Place, Floats]]
_DEFAULTS = Settings()
_FOCUSING = "Finding the outline and the speeds of sound"


@dataclass(frozen=True)
class _Job:
    axes: Axes
    acoustics: Acoustics
    samples: list[Sample]
    batches: Iterator[_Batch]
    """Each must be stored before the next is asked for, which takes over its memory."""
    frames_shown: list[list[int | None]] | None = None


def current_reconstruction(
    scan: AnyPath, out: AnyPath, settings: Settings = _DEFAULTS
) -> Reconstruction | None:
    """None unless it is whole, and made of the scan as it is now, by this version and settings."""
    found = Reconstruction.if_there(folder_for(scan, out))
    if found and found.record.settings == settings and found.is_whole():
        return found if found.record.source.matches(Origin.of(Source(scan))) else None
    return None


def reconstruct(
    scan: AnyPath,
    out: AnyPath,
    settings: Settings = _DEFAULTS,
    progress: Progress = no_progress,
    *,
    force: bool = False,
    memory: Memory | None = None,
) -> Reconstruction:
    """Make `out/<scan's name>/`, unless it is current. An older one stays until this one is whole.

    `memory` holds what was worked out while the scan was taken, and changes nothing but the time.
    Raises ImagingError, or an OSError such as ScanError, with the cause in its message.
    """
    source, folder = Source(scan, memory), folder_for(scan, out)
    source.require_frames()
    grid, origin = source.grid(settings), Origin.of(source)
    with claimed(folder, lambda: progress(0, "Waiting for another run")):
        if not force:
            if current := current_reconstruction(scan, out, settings):
                return current
            _require_no_other_scan(folder, origin)
        with drafting(folder) as draft:
            _make(draft, source, origin, settings, grid, progress)
        note_result(folder, origin)
        progress(1, "Done")
        return Reconstruction(folder)


def _require_no_other_scan(folder: Path, origin: Origin) -> None:
    old = Reconstruction.if_there(folder)
    before = old.record.source if old else origin
    if before.path != origin.path and before.data_sha256 != origin.data_sha256:
        raise ImagingError(
            f"{folder} holds the reconstruction of another scan of that name, {before.path}. "
            "Choose another --out, or replace it with --force."
        )


def _make(
    draft: Path, source: Source, origin: Origin, settings: Settings, grid: Grid, progress: Progress
) -> None:
    progress(0, "Checking the scan")
    channels = survey(source)
    elements, band = working_elements(source, channels), source.filter_for(grid.pixel_mm, settings)
    plan = _volume if source.kind == "volume" else _timelapse
    job = plan(source, elements, band, settings, grid, progress)
    polarity_known = settings.polarity or source.from_a_rig
    inverted = not polarity_known and looks_inverted(job.samples, elements, grid)
    sign = -1 if inverted else source.sign_for(settings)
    z_mm, outlines = job.axes.coordinates("z"), job.acoustics.outlines
    checks = check_scan(source, channels, Imaged(z_mm, outlines, elements, grid, job.samples, sign))

    create_image(draft, job.axes)

    def store(found: tuple[Place, Floats]) -> tuple[int, Floats]:
        place, values = found[0], found[1] if sign > 0 else -found[1]
        write_slice(draft, place, values)
        return place[1], values

    brightest = np.zeros((len(source.colours), grid.rows, grid.columns), np.float32)
    for batch in job.batches:
        for c, values in in_turn(store, batch):
            np.fmax(brightest[c], values, out=brightest[c])
    record = Record(
        settings=settings,
        source=origin,
        kind=source.kind,
        axes=job.axes,
        acoustics=job.acoustics,
        low_cut_mhz=band.low_cut_hz / 1e6,
        cutoff_mhz=band.cutoff_hz / 1e6,
        response_corrected=band.corrects_response,
        found_inverted=inverted,
        energy_scaled=source.energy_measured,
        channels_left_out=np.flatnonzero(~elements.usable).tolist(),
        frames_left_out=_frames_left_out(source, job),
        frames_shown=job.frames_shown,
        white_levels=[white_level(values) for values in brightest],
        checks=checks,
        pictures=[],
    )
    step = Step(progress, "Drawing pictures", 0.75, 1)
    if source.kind == "volume":
        names = draw_volume(draft, record, lambda c, z: read_slice(draft, (0, c, z), grid), step)
    else:
        names = draw_timelapse(draft, record, lambda c, t: read_slice(draft, (t, c, 0), grid), step)
    if job.acoustics.has_map:
        names.append(_keep_map(draft, record))
    seal_image(draft, record.model_copy(update={"pictures": names}))


def _keep_map(draft: Path, record: Record) -> str:
    """Stores it, and draws the slice where it is best supported. Returns the picture's name."""
    acoustics, speeds_m_s = record.acoustics, write_speeds(draft, record)
    support = [
        (agreement or 0) * (body.mean_radius_mm if body else 0)
        for agreement, body in zip(acoustics.map_agreement, acoustics.outlines, strict=True)
    ]
    z = int(np.argmax(support))
    z_mm, labels = record.axes.coordinates("z")[z], labels_of(record.source, record.checks)
    picture = speed_picture(speeds_m_s[z], acoustics.water_m_s, z_mm, speed_grid(record), labels)
    (draft / SPEED_PICTURE).write_bytes(encoded(picture))
    return SPEED_PICTURE


def _frames_left_out(source: Source, job: _Job) -> list[int]:
    """Where times are uneven, a frame may fall between a time-lapse's steps."""
    if job.frames_shown is None:
        return list(source.frames_left_out.tolist())
    return sorted(set(range(source.scan.frames)).difference(*job.frames_shown))


def _volume(
    source: Source,
    elements: Elements,
    band: TraceFilter,
    settings: Settings,
    grid: Grid,
    progress: Progress,
) -> _Job:
    sweep = Sweep(source, source.colours, elements, _focusing(source, band, settings))
    sweep.read(Step(progress, "Reading frames", 0.03, 0.15))
    progress(0.15, _FOCUSING)
    acoustics = sweep.acoustics(settings, Step(progress, _FOCUSING, 0.15, 0.4))
    samples = sweep.samples(acoustics)
    if band.plain:
        del sweep  # Before its like is read.
        sweep = Sweep(source, source.colours, elements, band)
        sweep.read(Step(progress, "Reading frames", 0.4, 0.4))

    batches = (
        [((0, c, z), image) for z, image in enumerate(images, place.start)]
        for c, place, images in sweep.slabs(
            acoustics, grid, Step(progress, "Back-projecting", 0.4, 0.75)
        )
    )
    along_z = (len(sweep.z_mm), float(sweep.z_mm[0]), SLICE_MM)
    return _Job(_axes(source, grid, (1, 0, 1), along_z), acoustics, samples, batches)


def _timelapse(
    source: Source,
    elements: Elements,
    band: TraceFilter,
    settings: Settings,
    grid: Grid,
    progress: Progress,
) -> _Job:
    first_s, step_s, shown = timeline(source)
    progress(0.02, _FOCUSING)
    focusing = Sections(source, elements, _focusing(source, band, settings))
    acoustics = focusing.acoustics(settings)
    sections, samples = Sections(source, elements, band), focusing.samples(acoustics)
    step = Step(progress, "Back-projecting", 0.1, 0.75)

    def batches() -> Iterator[_Batch]:
        for c, frames in enumerate(shown):
            at = np.array([-1 if frame is None else frame for frame in frames])
            missing = np.full((grid.rows, grid.columns), np.nan, np.float32)
            yield [((t, c, 0), missing) for t in np.flatnonzero(at < 0).tolist()]
            wanted = np.unique(at[at >= 0])
            for batch, images in sections.images(wanted, acoustics, grid, step, 1 / len(shown)):
                yield [
                    ((t, c, 0), image)
                    for frame, image in zip(batch, images, strict=True)
                    for t in np.flatnonzero(at == frame).tolist()
                ]

    z_mm = float(np.median(source.scan.z_mm[source.main_colour.frames]))
    axes = _axes(source, grid, (len(shown[0]), first_s, step_s), (1, z_mm, SLICE_MM))
    return _Job(axes, acoustics, samples, batches(), shown)


def _focusing(source: Source, band: TraceFilter, settings: Settings) -> TraceFilter:
    """Plain pressure is odd about each edge, so opposite sides cancel, and it cannot be focused."""
    universal = settings.model_copy(update={"method": "ubp"})
    return source.filter_for(settings.pixel_mm, universal) if band.plain else band


def _axes(
    source: Source, grid: Grid, t: tuple[int, float, float], z: tuple[int, float, float]
) -> Axes:
    """`t` and `z` are each a length, an origin and a step."""
    return Axes(
        shape=(t[0], len(source.colours), z[0], grid.rows, grid.columns),
        origin=(t[1], 0, z[1], grid.y_mm[0], grid.x_mm[0]),
        step=(t[2], 1, z[2], grid.pixel_mm, grid.pixel_mm),
        wavelengths_nm=[colour.wavelength_nm for colour in source.colours],
    )
