"""Trains a model of histological class, and scores new masses with it."""

from pathlib import Path
from typing import Any

import numpy as np

from ringscan_analysis.common.cases import read_cases
from ringscan_analysis.common.findings import Scored, matrix_of
from ringscan_analysis.common.model_file import Model, load_model, save_model
from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.histology import shape_networks
from ringscan_analysis.histology.classifiers import Discriminant
from ringscan_analysis.histology.embedding import Network
from ringscan_analysis.histology.methods import Method
from ringscan_analysis.histology.study import Study, classifier_inputs, measure
from ringscan_imaging.progress import Progress

KIND = "ultrasound"
_OWN_TYPES = (Discriminant, "sklearn.utils._bunch.Bunch")


def train(study: Study, path: Path) -> dict[str, Any]:
    summary, networks = study.summary(), []
    if ratings := study.ratings:
        networks = shape_networks.fit_networks(ratings.matrix(study.names), ratings.values)
        summary["rating_correlations"] = shape_networks.agreement(ratings, study.names)
    if study.network:
        # A folder must still be found from another working directory.
        name = study.network.name
        summary["network"] = str(Path(name).resolve()) if Path(name).is_dir() else name
        summary["network_sha256"] = study.network.checksum
    classifier = study.classifier().fit(classifier_inputs(study.measures, networks), study.labels)
    parts = {"classifier": classifier, "shape_networks": networks}
    save_model(path, Model(KIND, parts, study.names, summary), _OWN_TYPES)
    return summary


def predict(
    path: Path,
    model_path: Path,
    progress: Progress,
    *,
    pixel_mm: float | None = None,
    network_name: str | None = None,
) -> Scored:
    model = load_model(model_path, KIND, _OWN_TYPES)
    cases = read_cases(path, ["mask"], pixel_mm=pixel_mm)
    method = Method(model.notes["variant"])
    network = _network(model, network_name) if method is Method.DINOV2 else None
    findings, embeddings = measure(cases, method, network, progress)
    in_mm = "area_mm2" in model.features
    for finding in findings:
        if in_mm and "area_mm2" not in finding.features:
            raise finding.case.row.error(
                f"{finding.case.image.name} has no pixel size, and this model takes sizes in mm. "
                "Add a pixel_mm column or give --pixel-mm."
            )
    measures = np.hstack([matrix_of([f.features for f in findings], model.features), embeddings])
    classifier, networks = model.estimator["classifier"], model.estimator["shape_networks"]
    inputs = classifier_inputs(measures, networks)
    scores = classifier.predict_proba(inputs)
    for finding, used, score in zip(findings, inputs, scores, strict=True):
        finding.note_missing(model.features, finding.features)
        if networks:
            finding.features |= dict(zip(model.notes["features"], used.tolist(), strict=True))
        probabilities = dict(zip(classifier.classes_.tolist(), score, strict=True))
        finding.judge(probabilities, model.notes["malignant_classes"])
    notes = ["Probabilities take every class as equally likely beforehand."]
    if not in_mm:
        notes.append(
            "The model takes sizes in pixels, so it suits only the zoom it was trained at."
        )
    return Scored(findings, notes, model.notes["simulated"])


def _network(model: Model, name: str | None) -> Network:
    network = Network(name or model.notes["network"])
    if network.checksum != model.notes["network_sha256"]:
        raise AnalysisError(
            f"The weights of {network.name} are not those that the model was trained with. "
            "Give those with --network, or train again."
        )
    return network
