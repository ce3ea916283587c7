"""The results of `ringscan pact lesion`."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ringscan_analysis.pact.lesions import UNCONFIRMED, Lesion
from ringscan_analysis.pact.pictures import lesion_figure
from ringscan_analysis.pact.projection import Projection
from ringscan_analysis.pact.quadrants import Nipple, quadrant_at
from ringscan_analysis.pact.results import Results, describe

ANALYSIS = "pact lesion"
CAUTION = (
    "A healthy breast has a most vascular part too. This measures a mass, and does not detect one."
)

_COLUMNS = {
    "long_axis_mm": "Long axis (mm)",
    "short_axis_mm": "Short axis (mm)",
    "feret_mm": "Greatest width (mm)",
    "area_mm2": "Area (mm²)",
    "quadrant": "Quadrant",
}


def lesion_document(
    projection: Projection, lesion: Lesion, nipple: Nipple, model: str | None, *, user_box: bool
) -> dict[str, Any]:
    size, notes = None, list(lesion.notes)
    if lesion.size:
        at, side = lesion.size.centroid_px, projection.side
        size = asdict(lesion.size) | {"quadrant": side and quadrant_at(at, nipple.px, side)}
        if side and nipple.is_guessed:
            notes.append("The nipple was not marked, so the quadrant rests on an estimate of it.")
        if not user_box:
            notes.append(f"{UNCONFIRMED} Look at the outline, and give --box-px to confirm it.")
    return describe(ANALYSIS, [projection], notes) | {
        "nipple_px": list(nipple.px),
        "nipple_found_by": nipple.found_by,
        "box_px": lesion.box_px,
        "box_from": "user" if user_box else "k-means",
        "mask_from": model or "k-means",
        "lesion": size,
    }


def lesion_results(projection: Projection, lesion: Lesion, document: dict[str, Any]) -> Results:
    results, size = Results("Lesion size", document), document["lesion"] or {}
    results.projection(projection)
    # Empty if nothing was found, so that an earlier run's mask cannot be taken for this one's.
    nothing = np.zeros(projection.pixels.shape, bool)
    results.mask("mask.png", nothing if lesion.mask is None else lesion.mask)
    x, y = size.get("centroid_px", (None, None))
    row = {name: size.get(name) for name in _COLUMNS} | {"centroid_x_px": x, "centroid_y_px": y}
    results.table("lesion.csv", [row | {key: document[key] for key in ("box_from", "mask_from")}])

    report = results.report
    report.section("Size")
    report.text(CAUTION)
    if size:
        report.table([{heading: size[name] for name, heading in _COLUMNS.items()}])
    else:
        report.warning("No mass was found.")
    report.facts(
        {
            "Box (left, top, right, bottom)": lesion.box_px and " ".join(map(str, lesion.box_px)),
            "Box from": document["box_from"],
            "Mask from": document["mask_from"],
        }
    )
    caption = "If the box is wrong, read a better one from projection.png and give it as --box-px."
    figure = lesion_figure(projection, lesion, user_box=document["box_from"] == "user")
    results.figure("lesion.png", figure, caption)
    return results
