"""`ringscan pact extract`: a spreadsheet of subjects to a table of features."""

from ringscan.cli.analysis_support import analysing
from ringscan.cli.output import JsonFlag
from ringscan.cli.pact import cohort_options as options
from ringscan_analysis.pact.sam import MEDSAM


def command(
    spreadsheet: options.Spreadsheet,
    out: options.Folder,
    pixel_mm: options.PixelMm = None,
    sam_model: options.SamModel = MEDSAM,
    scheduler: options.Scheduler = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure every quadrant of a cohort, for evaluate, train and predict.

    A bad image does not stop the rest. Exits with 1 if any failed, and with 2 if all did.
    """
    with analysing(as_json) as progress:
        from ringscan_analysis.common.cases import require_inputs_kept
        from ringscan_analysis.pact.cohort.extraction import FEATURES, SIZES, extract
        from ringscan_analysis.pact.cohort.subjects import read_cohort

        require_inputs_kept([out / FEATURES, out / SIZES], spreadsheet)
        cohort = read_cohort(spreadsheet, pixel_mm)
        out.mkdir(parents=True, exist_ok=True)
        done = extract(cohort, out, options.sam_model_or_none(sam_model), scheduler, progress)
        done.write(out)
    document = done.quadrants.summary() | done.summary() | {"features": out.absolute() / FEATURES}
    options.print_remarks(document)
    options.finish(document, [f"Features: {document['features']}"], as_json)
