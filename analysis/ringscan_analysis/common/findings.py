"""Measures a list of masses, and writes what was found as a table, overlays and a report."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from ringscan_analysis.common.cases import Case
from ringscan_analysis.common.figures import save_figure
from ringscan_analysis.common.mass import Mass, read_mass
from ringscan_analysis.common.processes import in_processes
from ringscan_analysis.common.report import Report
from ringscan_analysis.common.validation import TRAINED_ON, Fold, grouped_folds, leave_one_out
from ringscan_analysis.results.base import REPORT, sources_of
from ringscan_analysis.results.masses import Masses
from ringscan_imaging.progress import Progress
from ringscan_storage.provenance import Provenance
from ringscan_storage.tables.writing import write_table

Features = dict[str, float]
"""NaN is a feature that could not be measured."""
Draw = Callable[[Case], Figure]

_TITLES = {
    "ultrasound": "Histological class from ultrasound",
    "doppler": "Grey-scale and Doppler ultrasound",
}
_OVERLAYS_WORTH_A_PROCESS = 40
_OVERLAYS_IN_REPORT = 12
_MOST_CASES_AS_COLUMNS = 4
_MOST_LEFT_OUT_SINGLY = 500


@dataclass
class Finding:
    case: Case
    features: Features
    notes: list[str]
    verdict: dict[str, Any] = field(default_factory=dict)
    """What a model made of it: `predicted`, `probabilities` by class, and more."""

    def judge(self, probabilities: Mapping[str, float], malignant: Collection[str]) -> None:
        self.verdict = {
            # A tie goes to the malignant class.
            "predicted": max(probabilities, key=lambda n: (probabilities[n], n in malignant)),
            "probabilities": {name: float(p) for name, p in probabilities.items()},
            "malignant_probability": (
                float(sum(probabilities[name] for name in malignant)) if malignant else None
            ),
        }

    def note_missing(self, needed: Sequence[str], features: Features) -> None:
        if missing := [name for name in needed if math.isnan(features.get(name, math.nan))]:
            self.notes.append(f"Scored without: {', '.join(missing)}.")

    def row(self, *, features: bool) -> dict[str, object]:
        verdict = dict(self.verdict)
        probabilities = {f"p_{name}": p for name, p in verdict.pop("probabilities", {}).items()}
        return {
            **self.case.identity(),
            **({"label": self.case.label} if self.case.label else {}),
            **(self.features if features else probabilities | verdict),
            **({"simulated": True} if self.case.simulated else {}),
            "notes": " ".join(self.notes),
        }


@dataclass(frozen=True)
class Scored:
    """Findings that are ready to be written, with or without verdicts."""

    findings: list[Finding]
    notes: Sequence[str] = ()
    by_simulated_model: bool = False

    def result(self, analysis: Literal["ultrasound", "doppler"], *, overlays: bool) -> Masses:
        cases = [
            found.case.identity()
            | found.verdict
            | {"features": found.features, "notes": found.notes}
            | ({"overlay": overlay_name(number, found.case.image)} if overlays else {})
            for number, found in enumerate(self.findings, 1)
        ]
        simulated = self.by_simulated_model or any_simulated(self.findings)
        return Masses.model_validate(
            {"analysis": analysis, "simulated": simulated, "notes": self.notes, "cases": cases}
            | {"sources": sources_in(self.findings)}
        )

    def write_predictions(self, path: Path) -> None:
        mark = {"simulated": True} if self.by_simulated_model else {}
        write_table(path, [finding.row(features=False) | mark for finding in self.findings])


def measure_all(
    cases: Sequence[Case], measure: Callable[[Case, Mass], Features], progress: Progress
) -> list[Finding]:
    """One image is in memory at a time."""
    findings = []
    for done, case in enumerate(cases):
        progress(done / len(cases), "Measuring")
        mass = read_mass(case)
        with case.naming_line():
            findings.append(Finding(case, measure(case, mass), mass.notes))
    return findings


def matrix_of(rows: Sequence[Features], names: Sequence[str]) -> NDArray[np.float64]:
    values = [[row.get(name, np.nan) for name in names] for row in rows]
    return np.array(values, np.float64).reshape(len(rows), len(names))


def folds_of(labels: ArrayLike, subjects: ArrayLike, count: int | None) -> tuple[list[Fold], str]:
    """Leave-one-out, as in the papers, unless `count` is given or there are too many subjects."""
    if count is None and len(np.unique(np.asarray(subjects))) <= _MOST_LEFT_OUT_SINGLY:
        return leave_one_out(labels, subjects), "leave one subject out"
    folds = grouped_folds(labels, subjects, count or 10)
    return folds, f"{len(folds)} folds of whole subjects"


def any_simulated(findings: Sequence[Finding]) -> bool:
    return any(finding.case.simulated for finding in findings)


def sources_in(findings: Sequence[Finding]) -> list[Provenance]:
    return sources_of(finding.case.row.text("subject") for finding in findings)


def named_subjects(cases: Iterable[Case]) -> list[str]:
    """Empty for each case, if the spreadsheet has no subject column."""
    return [case.row.text("subject") for case in cases]


def mark_trained(findings: Sequence[Finding], seen: Sequence[bool]) -> None:
    for finding in compress(findings, seen):
        finding.notes.append(TRAINED_ON)


def cohort_notes(findings: Sequence[Finding]) -> list[str]:
    """What bears on a model that learns from these cases."""
    counts = Counter(note for finding in findings for note in finding.notes)
    notes = [f"{count} of {len(findings)} images: {note}" for note, count in counts.most_common(8)]
    if "subject" not in findings[0].case.identity():
        notes.append("There is no subject column, so each row counts as another woman.")
    return notes


def write_findings(
    out: Path,
    findings: Sequence[Finding],
    result: Masses,
    meanings: Mapping[str, str],
    draw: Draw,
    progress: Progress,
) -> None:
    report = Report.of(result, _TITLES[result.analysis])
    _add_tables(report, findings, meanings)
    if overlays := result.overlays():
        report.section("What was measured")
    if len(overlays) > _OVERLAYS_IN_REPORT:
        report.text(f"The first {_OVERLAYS_IN_REPORT}. All are in the folder overlays.")
    # Absolute, since a process that is used again may have begun in another folder.
    drawings = [
        partial(_save_overlay, draw, one.case, (out / name).absolute())
        for name, one in zip(overlays, findings, strict=False)
    ]
    pngs = in_processes(drawings, _OVERLAYS_WORTH_A_PROCESS)
    for at, (finding, png) in enumerate(zip(findings, pngs, strict=False)):
        progress(at / len(findings), "Drawing overlays")
        if at < _OVERLAYS_IN_REPORT:
            report.figure(png, " ".join([f"{finding.case.row.text('image')}.", *finding.notes]))
    write_table(out / "features.csv", [finding.row(features=True) for finding in findings])
    report.write(out / REPORT)


def show_worst(report: Report, findings: Sequence[Finding], draw: Draw, count: int = 4) -> None:
    """The cases whose own class was given the least probability."""

    def of_own_class(finding: Finding) -> float:
        return float(finding.verdict["probabilities"][finding.case.label])

    wrong = [finding for finding in findings if finding.verdict["predicted"] != finding.case.label]
    if wrong:
        report.section("The worst mistakes")
    for finding in sorted(wrong, key=of_own_class)[:count]:
        report.figure(
            draw(finding.case),
            f"{finding.case.row.text('image')} is {finding.case.label}, which was given a "
            f"probability of {of_own_class(finding):.2f}.",
        )


def overlay_name(number: int, image: Path) -> str:
    return "overlays/{:03d}-{}.png".format(number, re.sub(r"[^\w-]", "_", image.stem)[:50])


def _save_overlay(draw: Draw, case: Case, path: Path) -> bytes:
    return save_figure(draw(case), path, simulated=case.simulated)


def _add_tables(report: Report, findings: Sequence[Finding], meanings: Mapping[str, str]) -> None:
    named = {f"{at}. {found.case.image.name}": found for at, found in enumerate(findings, 1)}
    if findings[0].verdict:
        report.section("Scores")
        rows = [found.row(features=False) | {"image": name} for name, found in named.items()]
        report.table([{k: v for k, v in row.items() if k not in ("mask", "notes")} for row in rows])
    if notes := [{"Image": n, "Notes": " ".join(f.notes)} for n, f in named.items() if f.notes]:
        report.section("Notes")
        report.table(notes)
    report.section("Features")
    as_columns = named if len(named) <= _MOST_CASES_AS_COLUMNS else {}
    if not as_columns:
        report.table([{"image": name} | found.features for name, found in named.items()])
    report.table(
        [
            {"Feature": feature}
            | {name: found.features.get(feature) for name, found in as_columns.items()}
            | {"Meaning": meaning}
            for feature, meaning in meanings.items()
            if any(feature in found.features for found in findings)
        ]
    )
