"""The results of `ringscan pact mri`."""

from typing import Any

from ringscan_analysis.common.figures import new_figure, show_image
from ringscan_analysis.pact.mri import WEAK_CORRELATION, MriView
from ringscan_analysis.pact.pictures import brightness, overlay
from ringscan_analysis.pact.projection import Projection
from ringscan_analysis.pact.results import Results, describe

ANALYSIS = "pact mri"

_VIEW = {
    "yaw_deg": "Towards her left (°)",
    "pitch_deg": "Towards her head (°)",
    "roll_deg": "Turned anticlockwise (°)",
    "scale": "PACT's size over MRI's",
    "correlation": "Vessel correlation",
    "frontal_correlation": "The same from straight ahead",
}


def mri_document(projection: Projection, view: MriView, series: str) -> dict[str, Any]:
    notes = []
    if view.correlation < WEAK_CORRELATION:
        notes.append(
            f"The best correlation, {view.correlation:.2f}, is weak, and the view may be chance. "
            "Check the side, the series and --depth-mm."
        )
    angles = {name: getattr(view, name) for name in _VIEW}
    return describe(ANALYSIS, [projection], notes) | {"series": series, "view": angles}


def mri_results(projection: Projection, view: MriView, document: dict[str, Any]) -> Results:
    results, mm = Results("PACT beside MRI", document), projection.pixel_mm
    results.table("view.csv", [{"series": document["series"], **document["view"]}])
    figure, (pact, mri, both) = new_figure(1, 3, panel_in=(4.6, 4.8))
    show_image(pact, brightness(projection.pixels), "PACT", pixel_mm=mm, limits=(0, 1))
    show_image(mri, view.image, f"MRI series {document['series']}, at the best view")
    show_image(
        both, overlay(projection.pixels, view.vessels), "PACT (green), MRI vessels (magenta)"
    )
    results.report.section("Side by side")
    caption = (
        "Maximum projections. The breast hangs free in MRI and is pressed in PACT, and that "
        "deformation is not corrected."
    )
    results.figure("side-by-side.png", figure, caption)
    results.report.section("The view")
    results.report.facts({label: document["view"][name] for name, label in _VIEW.items()})
    return results
