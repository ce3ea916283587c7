"""Reads the other commands' result.json files into findings of one form."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.mammography.reports import SUMMARY as MAMMOGRAPHY_VALUES
from ringscan_analysis.pact.lesion_report import CAUTION

Document = Mapping[str, Any]
Modality = Literal["PACT", "Mammography", "Ultrasound"]
Value = float | bool | str | None

_ULTRASOUND_VALUES = {
    "area_mm2": "Area (mm²)",
    "depth_width_ratio": "Depth / width",
    "box_depth_width_ratio": "Depth / width of the box",
    "circularity": "Circularity",
    "posterior_echo": "Posterior echo",
    "margin_sharpness_percent": "Sharp margin (%)",
    "flow_area_percent": "Flow area (%)",
    "flow_velocity_cm_s": "Flow velocity (cm/s)",
    "predicted": "Model's class",
    "class_probability": "Its probability",
    "malignant_probability": "Model's probability of malignancy",
    "weak": "Weak diagnosis",
}
_LESION_VALUES = {
    "quadrant": "Quadrant",
    "long_axis_mm": "Long axis (mm)",
    "short_axis_mm": "Short axis (mm)",
}


class Finding(BaseModel, frozen=True):
    """What one analysis made of one image or breast."""

    modality: Modality
    analysis: str
    subject: str | None
    side: str | None
    visit: str | None
    image: str | None
    values: dict[str, Value]
    notes: list[str]
    simulated: bool
    figure: Path | None

    @property
    def title(self) -> str:
        parts = self.analysis, self.image, self.visit and f"visit {self.visit}"
        return ", ".join(filter(None, parts))


def read_findings(source: Path) -> list[Finding]:
    """From a result's folder, or from its JSON file."""
    path = source / "result.json" if source.is_dir() else source
    if not path.is_file():
        raise AnalysisError(f"There is no {path}. Give a folder that an analysis wrote.")
    try:
        document = json.loads(path.read_bytes())
        return list(_findings(document, path.parent))
    except (ValueError, LookupError, TypeError, AttributeError, ValidationError):
        raise AnalysisError(
            f"{path} holds no findings of an image. Give results of features, score, predict, "
            "lesion, elastography, follow-up or mri."
        ) from None


def _findings(document: Document, folder: Path) -> Iterator[Finding]:
    def finding(modality: Modality, analysis: str, of: Document, values: Document) -> Finding:
        figure = of.get("overlay") or next(iter(of.get("figures", [])), None)
        side = (of.get("side") or "").casefold()
        return Finding(
            modality=modality,
            analysis=analysis,
            subject=of.get("subject") or None,
            side={"l": "left", "r": "right"}.get(side, side) or None,
            visit=of.get("visit") or None,
            image=Path(of.get("image") or of.get("name") or "").name or None,
            values=dict(values),
            notes=list(dict.fromkeys([*document["notes"], *of.get("notes", [])])),
            simulated=document["simulated"],
            figure=figure and _inside(folder, figure),
        )

    match document.get("method") or document.get("analysis"):
        case "mammo":
            for case in document["cases"]:
                values = {"View": case.get("view")} | _picked(case, MAMMOGRAPHY_VALUES)
                if "refused" in case:
                    case, values = case | {"notes": [case["refused"]]}, {"Measured": False}
                name = f"Risk by {document['score']}" if document["score"] else "Texture"
                yield finding("Mammography", name, case, values)
        case "ultrasound" | "doppler" as method:
            name = "Histology" if method == "ultrasound" else "Doppler"
            for case in document["cases"]:
                mass = {"Mass": case["mass"]} if "mass" in case else {}
                if "predicted" in case:
                    case["class_probability"] = case["probabilities"][case["predicted"]]
                yield finding("Ultrasound", name, case, mass | _picked(case, _ULTRASOUND_VALUES))
        case "pact features":
            values = _by_quadrant(document["quadrants"], "vessel_density", "vessels per mm²")
            yield finding("PACT", "Vessels", document, values)
        case "pact lesion":
            lesion = document["lesion"]
            values = _picked(lesion, _LESION_VALUES) if lesion else {"Mass found": False}
            cautioned = {**document, "notes": [CAUTION, *document["notes"]]}
            yield finding("PACT", "Lesion size", cautioned, values)
        case "pact predict":
            for rows in _by_breast(document["predictions"]):
                yield finding("PACT", "Quadrant scores", rows[0], _scores(rows))
        case "pact follow-up":
            yield finding("PACT", "Follow-up", document, {"Visits": len(document["visits"])})
        case "pact mri":
            values = {"Correlation": document["view"]["correlation"]}
            yield finding("PACT", "Beside MRI", document, values)
        case _:
            stiff = document["stiff_region"]  # Only an elastography has this.
            values = {"Stiff region (mm)": stiff["diameter_mm"] if stiff else "none"}
            values |= _by_quadrant(document["quadrants"], "strain", "strain")
            pictured = {**document, "figures": ["deformation.png"]}
            yield finding("PACT", "Elastography", pictured, values)


def _picked(case: Document, titles: Mapping[str, str]) -> dict[str, Any]:
    values = {**case, **case.get("features", {})}
    return {title: values[name] for name, title in titles.items() if name in values}


def _by_quadrant(quadrants: Document, feature: str, title: str) -> dict[str, Any]:
    return {f"{name}, {title}": values[feature] for name, values in quadrants.items()}


def _by_breast(rows: Sequence[Document]) -> list[list[Document]]:
    breasts: dict[tuple[object, ...], list[Document]] = {}
    for row in rows:
        breasts.setdefault((row["subject"], row["visit"], row["side"]), []).append(row)
    return list(breasts.values())


def _scores(rows: Sequence[Document]) -> dict[str, Any]:
    values = {f"{row['quadrant']}, score": row["score"] for row in rows}
    suspicious = [row for row in rows if row["suspicious"]]
    if any(row["score"] is not None for row in rows):
        values["Suspicious"] = ", ".join(row["quadrant"] for row in suspicious) or "none"
    return values | {
        f"{row['quadrant']}, malignancy score": row["malignancy_score"] for row in suspicious
    }


def _inside(folder: Path, name: str) -> Path:
    """A result may come from anywhere, and must not pull another file into a report."""
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()) or path.suffix != ".png":
        raise AnalysisError(f"The result in {folder} names {name}, which is not its own picture.")
    return path
