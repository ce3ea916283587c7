"""`ringscan pact cohort`: a spreadsheet of subjects to the report."""

from ringscan.cli.analysis_support import analysing
from ringscan.cli.output import JsonFlag
from ringscan.cli.pact import cohort_options as options
from ringscan_analysis.pact.cohort.recipe import Recipe
from ringscan_analysis.pact.sam import MEDSAM


def command(
    spreadsheet: options.Spreadsheet,
    out: options.Folder,
    pixel_mm: options.PixelMm = None,
    sam_model: options.SamModel = MEDSAM,
    scheduler: options.Scheduler = None,
    classifier: options.Chosen = options.DEFAULT.classifier,
    normalise: options.Reference = options.DEFAULT.normalise,
    keep: options.Keep = options.DEFAULT.keep,
    seed: options.Seed = options.DEFAULT.seed,
    compare: options.Compare = True,
    shuffles: options.Shuffles = options.SHUFFLES,
    as_json: JsonFlag = False,
) -> None:
    """Extract and evaluate in one go, and compare lesion sizes with the spreadsheet's.

    A bad image does not stop the rest. Exits with 1 if any failed.
    """
    with analysing(as_json) as progress:
        from ringscan_analysis.common.cases import require_inputs_kept
        from ringscan_analysis.pact.cohort.evaluation import evaluate
        from ringscan_analysis.pact.cohort.extraction import FEATURES, SIZES, extract
        from ringscan_analysis.pact.cohort.reporting import REPORT, TABLES, report_on
        from ringscan_analysis.pact.cohort.sizes import add_sizes
        from ringscan_analysis.pact.cohort.subjects import read_cohort

        require_inputs_kept([out / name for name in (FEATURES, SIZES, *TABLES)], spreadsheet)
        cohort = read_cohort(spreadsheet, pixel_mm)
        cohort.require_enough_labels()
        out.mkdir(parents=True, exist_ok=True)
        found = extract(cohort, out, options.sam_model_or_none(sam_model), scheduler, progress)
        found.write(out)
        options.print_remarks(found.summary())
        labelled = found.quadrants.for_training(normalise)
        recipe = Recipe(classifier, normalise, keep, seed)
        done = evaluate(labelled, recipe, compare=compare, shuffles=shuffles, progress=progress)
        progress(1, "Drawing the report")
        report = report_on(done, out)
        sizes = add_sizes(report, found, out)
        found.add_remarks(report)
        report.write(out / REPORT)
    document = done.summary() | found.summary()
    document |= {"long_axis": sizes, "report": out.absolute() / REPORT}
    lines = options.evaluation_lines(document)
    if sizes and sizes["found"]:
        lines.append(
            f"Long axis: mean error {sizes['mean_absolute_error_mm']:.1f} mm, on {sizes['found']} "
            f"of {sizes['lesions']} lesions"
        )
    options.finish(document, [*lines, f"Report: {document['report']}"], as_json)
