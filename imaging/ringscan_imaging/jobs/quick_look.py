"""The checks and a coarse projection, soon enough to decide on a repeat. Both stay in the scan."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ringscan_imaging.assemble.timelapse import Sections
from ringscan_imaging.checks.image import Imaged
from ringscan_imaging.checks.scan import check_scan, survey, working_elements
from ringscan_imaging.jobs.sketch import QUICKLY, quick_grid, quick_sweep, sketched_vessels
from ringscan_imaging.pictures.drawing import Labels, encoded
from ringscan_imaging.pictures.views import amplitude_picture, colour_name, depth_picture
from ringscan_imaging.progress import Progress, Step, no_progress
from ringscan_imaging.signals.memory import Memory
from ringscan_imaging.signals.source import Source, spread_out
from ringscan_imaging.store.gallery import labels_of
from ringscan_imaging.store.origin import Origin
from ringscan_imaging.store.stored import CHECKS, PICTURE
from ringscan_imaging.verdict import ScanChecks
from ringscan_storage.files import make_folder, replace_file

Draw = Callable[[Labels], Image.Image]


class QuickLook(BaseModel):
    model_config = ConfigDict(frozen=True)

    source: Origin
    checks: ScanChecks
    picture: str | None = Field(description="Its path in the scan. Null if nothing can be drawn.")


def stored_quick_look(scan: str | os.PathLike[str]) -> QuickLook | None:
    """None if there is none, or if it is stale: the scan was corrected, or ringscan upgraded."""
    try:
        stored = QuickLook.model_validate_json(Path(scan, CHECKS).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    whole = stored.picture is None or Path(scan, PICTURE).is_file()
    return stored if whole and stored.source.matches(Origin.of(Source(scan))) else None


def quick_look(
    scan: str | os.PathLike[str], progress: Progress = no_progress, memory: Memory | None = None
) -> QuickLook:
    """Check and draw a finished scan, whatever its outcome, unless that is done already."""
    if stored := stored_quick_look(scan):
        return stored
    source = Source(scan, memory)
    source.require_finished()
    origin = Origin.of(source)
    checks, draw = look_at(source, progress)
    make_folder(Path(scan, CHECKS.parent))
    if draw:
        replace_file(Path(scan, PICTURE), encoded(draw(labels_of(origin, checks))))
    result = QuickLook(source=origin, checks=checks, picture=PICTURE.as_posix() if draw else None)
    replace_file(Path(scan, CHECKS), result.model_dump_json().encode())
    progress(1, "Done")
    return result


def look_at(source: Source, progress: Progress) -> tuple[ScanChecks, Draw | None]:
    """The checks, and what draws the picture if there is one. It writes nothing."""
    progress(0, "Checking the scan")
    channels = survey(source) if source.colours else None
    if not (channels and channels.usable.any()):
        return check_scan(source, channels), None
    elements, grid = working_elements(source, channels), quick_grid(source)
    title = f"Quick look, {colour_name(source.main_colour.wavelength_nm)}"
    projecting = Step(progress, "Back-projecting", 0.5, 0.9)
    draw: Draw
    if source.kind == "timelapse":
        sections = Sections(source, elements, source.filter_for(grid.pixel_mm))
        middle = spread_out(source.main_colour.frames, 1)
        acoustics, z_mm = sections.acoustics(QUICKLY), source.scan.z_mm[middle]
        (frame,), (image,) = next(sections.images(middle, acoustics, grid, projecting))
        note = f"z = {z_mm[0]:.1f} mm, {source.scan.time_s[frame]:.2f} s"
        draw = partial(amplitude_picture, image, grid, title=title, note=note)
    else:
        sweep = quick_sweep(source, elements)
        progress(0.15, "Finding the outline")
        acoustics, z_mm = sweep.acoustics(QUICKLY), sweep.z_mm
        vessels = sketched_vessels(sweep, acoustics, projecting)
        draw = partial(depth_picture, vessels, z_mm, grid, acoustics.widest_outline, title=title)
    imaged = Imaged(z_mm, acoustics.outlines, elements, grid, None)
    return check_scan(source, channels, imaged), draw
