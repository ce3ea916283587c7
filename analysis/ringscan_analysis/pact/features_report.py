"""The results of `ringscan pact features`."""

from typing import Any

from ringscan_analysis.pact.features import BASIC, GLCM, HU, MORPHOLOGY, BreastFeatures
from ringscan_analysis.pact.normalisation import self_normalise
from ringscan_analysis.pact.pictures import maps_figure, overview_figure
from ringscan_analysis.pact.results import Results, describe

ANALYSIS = "pact features"

_NIPPLE = {
    "marked": "the marked nipple",
    "outline": "the centre of the breast's outline nearest the nipple",
    "centroid": "the breast's centroid, since no nipple was marked",
    "image_centre": "the image's centre, since no nipple was marked",
}
_GROUPS = {
    "Vessels and maps": MORPHOLOGY,
    "Amplitudes, in the image's own units": BASIC,
    "Hu moment invariants": HU,
    "Grey-level co-occurrence": GLCM,
}


def features_document(found: BreastFeatures) -> dict[str, Any]:
    relative = self_normalise(list(found.quadrants.values()))
    notes = []
    if not found.maps.vessels.any():
        notes.append(f"No vessel stands above the background of {found.maps.background:g}.")
    return describe(ANALYSIS, [found.projection], notes) | {
        "nipple_px": list(found.nipple.px),
        "nipple_found_by": found.nipple.found_by,
        "background": found.maps.background,
        "quadrants": found.quadrants,
        "self_normalised": dict(zip(found.quadrants, relative, strict=True)),
    }


def split_at(found: BreastFeatures) -> str:
    x, y = found.nipple.px
    return f"Split at x = {x:.1f}, y = {y:.1f} pixels: {_NIPPLE[found.nipple.found_by]}."


def features_results(found: BreastFeatures, document: dict[str, Any]) -> Results:
    results, relative = Results("PACT features", document), document["self_normalised"]
    results.projection(found.projection)
    results.table(
        "features.csv",
        [
            {
                "quadrant": quadrant,
                "feature": name,
                "value": value,
                "self_normalised": relative[quadrant][name],
            }
            for quadrant, features in found.quadrants.items()
            for name, value in features.items()
        ],
    )
    report = results.report
    report.section("Quadrants")
    report.text(f"{split_at(found)} U and L are upper and lower; O and I are outer and inner.")
    caption = (
        "Red to yellow marks dense, varied vessels with no common direction. The colours are "
        "relative to this breast, so a healthy one has them too."
    )
    results.figure("overview.png", overview_figure(found), caption)
    report.section("Maps")
    caption = "Density is counted in 4 mm windows, and entropy and directionality in 2 mm windows."
    results.figure("maps.png", maps_figure(found.maps), caption)
    report.section("Features")
    report.text(
        "A self-normalised value is the feature over its mean in the four quadrants, or less that "
        "mean if the feature can be negative. A dash marks what is undefined."
    )
    for caption, names in _GROUPS.items():
        rows = [
            {"Feature": name}
            | {quadrant: features[name] for quadrant, features in found.quadrants.items()}
            | {f"{quadrant}, norm.": features[name] for quadrant, features in relative.items()}
            for name in names
        ]
        report.table(rows, caption)
    return results
