"""`ringscan pact predict`: a saved model's scores for new subjects."""

from pathlib import Path
from typing import Annotated

import typer

from ringscan.cli.analysis_support import analysing
from ringscan.cli.output import JsonFlag
from ringscan.cli.pact import cohort_options as options


def command(
    features: options.Features,
    model: Annotated[Path, typer.Option(help="From `ringscan pact train`.", metavar="FILE")],
    out: Annotated[Path, typer.Option(help="A CSV file.", metavar="FILE", dir_okay=False)],
    as_json: JsonFlag = False,
) -> None:
    """Score each quadrant. A score is no probability, and no diagnosis."""
    with analysing(as_json):
        from ringscan_analysis.common.cases import require_inputs_kept
        from ringscan_analysis.common.tables import write_table
        from ringscan_analysis.pact.cohort import trained
        from ringscan_analysis.pact.cohort.feature_table import read_quadrants

        require_inputs_kept([out], features, model)
        loaded, quadrants = trained.load(model), read_quadrants(features)
        rows = trained.predict(loaded, quadrants)
        write_table(out, rows)
    document = quadrants.summary() | {"threshold": loaded.notes["threshold"], "predictions": rows}
    if loaded.notes["simulated"]:
        document["simulated"] = True
        document["notes"].append("The model was trained on SIMULATED data.")
    if unscored := sum(row["suspicious"] is None for row in rows):
        document["notes"].append(f"{unscored} quadrants lack most features, and have no score.")
    suspicious = sum(bool(row["suspicious"]) for row in rows)
    lines = [f"Suspicious quadrants: {suspicious}", f"Scores: {out.absolute()}"]
    options.finish(document, lines, as_json)
