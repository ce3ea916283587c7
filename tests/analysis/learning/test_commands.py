import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from distributed import LocalCluster
from skimage import draw

from ringscan import pact
from ringscan_analysis.errors import AnalysisError
from ringscan_analysis.pact.cohort import classifiers, crossvalidation, evaluation, trained
from ringscan_analysis.pact.cohort.feature_table import Quadrants
from ringscan_analysis.pact.cohort.predictions import scores_of
from ringscan_analysis.pact.cohort.recipe import Classifier, Normalise, Recipe
from ringscan_analysis.pact.cohort.subjects import BOX
from tests.imaging.command import run
from tests.imaging.scans import take

SIZE_PX, PIXEL_MM = 96, 0.5
QUADRANTS = ("UOQ", "UIQ", "LOQ", "LIQ")
HEADER = "subject,side,image,pixel_mm,nipple_x_px,nipple_y_px,simulated"


@pytest.fixture(autouse=True)
def less_work(monkeypatch):
    monkeypatch.setattr(classifiers, "_RANKING_TREES", 20)
    monkeypatch.setattr(crossvalidation, "_COUNTS", ())


def breast(path, seed, lesion_px=None, lesion_mm=12, tangles=60):
    """Long straight vessels, and a disc of short tangled ones."""
    random, image = np.random.default_rng(seed), np.zeros((SIZE_PX, SIZE_PX), np.float32)
    for ends in random.integers(SIZE_PX, size=(5, 4)):
        image[draw.line(*ends)] = random.uniform(0.3, 0.5)
    if lesion_px:
        disc = np.transpose(draw.disk(lesion_px[::-1], lesion_mm / PIXEL_MM / 2))
        for start, end in random.choice(disc, (tangles, 2)):
            image[draw.line(*start, *end)] = random.uniform(0.5, 1)
    np.save(path, image)


def spreadsheet(folder, *rows, more=""):
    (folder / "cohort.csv").write_text("\n".join([HEADER + more, *rows]))
    return folder / "cohort.csv"


def row(subject, image, side="left"):
    return f"{subject},{side},{image},{PIXEL_MM},48,48,yes"


def table(seed, subjects=12):
    """Features whose scale is each subject's own. `signal` rises in lesions."""
    random, rows, values = np.random.default_rng(seed), [], []
    for subject in range(subjects):
        scale, pathology = random.uniform(1, 20), ("benign", "malignant")[subject % 2]
        for at in range(8):
            lesion = at == subject % 8
            rows.append(
                {
                    "subject": f"{'SN'[seed]}{subject}",
                    "visit": "",
                    "wavelength_nm": None,
                    "pixel_mm": 0.3,
                }
                | {"side": ("left", "right")[at // 4], "quadrant": QUADRANTS[at % 4]}
                | {"simulated": True, "label": "lesion" if lesion else "healthy"}
                | {"pathology": pathology if lesion else ""}
            )
            values.append(scale * (random.uniform(1, 1.3, 3) + np.array([0, lesion, 0])))
    return Quadrants(rows, ["noise", "signal", "other"], np.array(values))


def test_one_command_takes_a_spreadsheet_to_the_report(capsys, tmp_path):
    rows = []
    for n in range(10):
        # On the image's right lies a left breast's outer half, and a right breast's inner half.
        side, quadrant = ("left", "UOQ") if n % 3 else ("right", "UIQ")
        pathology, size_mm = ("benign", "malignant")[n % 2], 10 + n
        breast(tmp_path / f"{n}.npy", n, (72, 24), size_mm)
        box = f"{69 - size_mm},{21 - size_mm},{75 + size_mm},{27 + size_mm}" if n else ""
        rows.append(f"{row(f'S{n}', f'{n}.npy', side)},{quadrant},{pathology},{size_mm},{box}")
    (tmp_path / "bad.npy").write_text("not an array")
    rows.append(row("<b>S10", "bad.npy"))
    sheet = spreadsheet(
        tmp_path, *rows, more=f",lesion_quadrant,pathology,long_axis_mm,{','.join(BOX)}"
    )
    options = "--sam-model", "none", "--classifier", "naive-bayes", "--no-compare", "--shuffles", 3
    out = tmp_path / "out"

    status, result, err = run(capsys, "pact", "cohort", sheet, "--out", out, *options, "--json")

    assert (status, [failure["line"] for failure in result["failures"]]) == (1, [12])
    assert "Line 12, bad.npy: failed." in err
    assert (result["subjects"], result["lesion_quadrants"], result["simulated"]) == (10, 10, True)
    assert result["auroc"]["value"] > 0.95
    assert result["shuffled_auroc"]["mean"] == pytest.approx(0.5, abs=0.2)
    assert 0 <= result["malignancy"]["auroc"]["value"] <= 1
    assert result["long_axis"]["in_labelled_quadrant"] == 9
    assert result["long_axis"]["mean_absolute_error_mm"] < 3
    assert (pd.read_csv(out / "scores.csv").groupby("subject").fold.nunique() == 1).all()
    page = (out / "report.html").read_text()
    assert page.count("data:image/png") == len(list(out.glob("*.png"))) == 7
    assert "SIMULATED" in page
    assert "1 lesions have no box" in page
    assert result == json.loads((out / "result.json").read_text())
    assert "&lt;b&gt;S10" in page


def test_a_cluster_measures_as_this_machine_does(capsys, tmp_path):
    for n in range(2):
        breast(tmp_path / f"{n}.npy", n)
    command = "pact", "extract", spreadsheet(tmp_path, row("A", "0.npy"), row("B", "1.npy"))
    assert run(capsys, *command, "--out", tmp_path / "here")[0] == 0
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path / "dask",
    ) as cluster:
        there = "--out", tmp_path / "there", "--scheduler", cluster.scheduler_address
        assert run(capsys, *command, *there)[0] == 0
        assert cluster.workers[0].state.executed_count == 2
    here, there = ((tmp_path / name / "features.csv").read_text() for name in ("here", "there"))
    assert here == there


def test_a_scan_is_reconstructed_and_must_be_the_subjects_own(capsys, tmp_path):
    take(tmp_path / "scan.zarr", duration_s=1, z_mm=(16, 24))
    sheet, out = tmp_path / "cohort.csv", tmp_path / "out"
    sheet.write_text("subject,image,pixel_mm\nP001,scan.zarr,2\n")
    assert run(capsys, "pact", "extract", sheet, "--out", out)[0] == 0
    features = pd.read_csv(out / "features.csv")
    assert list(features.quadrant) == list(QUADRANTS)
    assert features.simulated.all()
    assert set(features.side) == {"left"}

    (made,) = out.glob("reconstructions/*/scan")
    sheet.write_text(f"subject,image\nP002,{made}\n")
    status, _, err = run(capsys, "pact", "extract", sheet, "--out", out)
    assert (status, "is of subject P001, not P002" in err) == (2, True)


def test_an_inverted_image_is_left_out_and_a_guessed_nipple_is_told_of(capsys, tmp_path):
    breast(tmp_path / "a.npy", 0)
    np.save(tmp_path / "b.npy", 1 - np.load(tmp_path / "a.npy"))
    sheet = spreadsheet(tmp_path, f"A,left,a.npy,{PIXEL_MM}", row("B", "b.npy"))

    status, result, _ = run(capsys, "pact", "extract", sheet, "--out", tmp_path, "--json")

    assert (status, result["subjects"]) == (1, 1)
    assert "bright on a dark ground" in result["failures"][0]["error"]
    assert "1 images have no marked nipple" in result["notes"][1]


def test_one_picture_under_two_subjects_is_refused(capsys, tmp_path):
    breast(tmp_path / "a.npy", 0)
    shutil.copy(tmp_path / "a.npy", tmp_path / "b.npy")
    sheet = spreadsheet(tmp_path, row("A", "a.npy"), row("B", "b.npy"))
    status, _, err = run(capsys, "pact", "extract", sheet, "--out", tmp_path)
    assert (status, "Lines 2 and 3 hold the same picture" in err) == (2, True)
    status, _, err = run(capsys, "pact", "cohort", sheet, "--out", tmp_path)
    assert (status, "needs 5 or more of each" in err) == (2, True)
    assert not (tmp_path / "features.csv").exists()


@pytest.mark.parametrize("classifier", list(Classifier))
def test_each_classifier_is_saved_and_finds_new_lesions(tmp_path, monkeypatch, classifier):
    monkeypatch.setattr(classifiers, "_INNER_FOLDS", 2)
    trained.save(trained.train(table(0), Recipe(classifier, keep=1)), tmp_path / "model")
    model, new = trained.load(tmp_path / "model"), table(1, 4)
    assert model.notes["top_features"] == ["signal"]
    assert [row["suspicious"] for row in trained.predict(model, new)] == list(new.lesion)


def test_train_and_predict_are_steps_that_refuse_other_features(capsys, tmp_path):
    features, model, out = tmp_path / "features.csv", tmp_path / "model.skops", tmp_path / "out"
    table(0).write(features)
    train = "pact", "train", features, "--classifier", "naive-bayes", "--out"
    assert run(capsys, *train, features)[0] == 2
    labels = spreadsheet(tmp_path)
    assert "is not a model" in run(capsys, *train, labels)[2]
    assert labels.read_text() == HEADER
    model.touch()
    assert run(capsys, *train, model)[0] == 0
    assert "needs the labels" in run(capsys, *train, model, "--normalise", "healthy")[2]
    assert run(capsys, *train, model)[0] == 0

    def predict(new, **cells):
        replace(new, rows=[row | cells for row in new.rows]).write(features)
        return run(capsys, "pact", "predict", features, "--model", model, "--out", out, "--json")

    new = table(1, 2)
    backwards = replace(new, names=new.names[::-1], values=new.values[:, ::-1])
    status, result, _ = predict(backwards, label="", pathology="", simulated=False)
    assert (status, result["simulated"]) == (0, True)
    assert result == json.loads((out / "result.json").read_text())
    scores = pd.read_csv(out / "predictions.csv")
    assert list(scores.suspicious) == list(scores.malignancy_score.notna()) == list(new.lesion)
    assert "The model learnt from S0, S1" in predict(table(0, 2))[2]
    anyway = pact.predict(features, model, out, allow_trained=True)
    assert all(row.trained_on for row in anyway.predictions)
    renamed = replace(new, names=["noise", "signal", "age"])
    assert "Missing: other. Not trained on: age." in predict(renamed)[2]
    assert "pixels of 0.15 mm" in predict(new, pixel_mm=0.15)[2]


def test_a_model_scores_only_subjects_who_were_imaged_as_its_cohort_was():
    def imaged(cohort, keep=slice(None), **cells):
        rows = [row | {"wavelength_nm": 1064, "input": "volume"} | cells for row in cohort.rows]
        return replace(cohort, rows=rows[keep], values=cohort.values[keep])

    model = trained.train(imaged(table(0), slice(4, None)), Recipe(Classifier.NAIVE_BAYES))
    assert "S0 are set against fewer" in model.notes["notes"][0]
    new = table(1, 2)

    document = scores_of(model, imaged(new, slice(12))).document()

    assert [row["score"] is None for row in document["predictions"]] == [False] * 8 + [True] * 4
    assert "No score for N1" in document["notes"][1]
    for unlike, cause in (
        (imaged(new, slice(4)), "against 8 of her quadrants"),
        (imaged(new, wavelength_nm=755), "755 nm, and the model was trained on images at 1064"),
        (imaged(new, input="plain"), "has plain images"),
    ):
        with pytest.raises(AnalysisError, match=cause):
            trained.predict(model, unlike)


def test_a_cohorts_files_and_another_analysiss_never_replace_each_other(capsys, tmp_path):
    breast(tmp_path / "a.npy", 0)
    sheet, ours, theirs = spreadsheet(tmp_path, row("A", "a.npy")), tmp_path / "a", tmp_path / "b"
    one = "pact", "features", tmp_path / "a.npy", "--pixel-mm", PIXEL_MM, "--side", "left"
    for _ in range(2):
        assert run(capsys, "pact", "extract", sheet, "--out", ours)[0] == 0
    assert "another analysis" in run(capsys, *one, "--out", ours)[2]
    assert run(capsys, *one, "--out", tmp_path / "c")[0] == 0
    wrong = "pact", "evaluate", tmp_path / "c/features.csv", "--out", ours
    assert "from `ringscan pact extract`" in run(capsys, *wrong)[2]
    theirs.mkdir()
    for name, cause in (("report.html", "would replace"), ("result.json", "another analysis")):
        (theirs / name).write_text('{"analysis": "pact features"}')
        for command in (["extract"], ["evaluate"], ["cohort"], ["predict", "--model", sheet]):
            status, _, err = run(capsys, "pact", *command, sheet, "--out", theirs)
            assert (status, cause in err) == (2, True)


def test_a_row_may_give_a_breast_mask_and_only_its_box_gives_a_size(capsys, tmp_path):
    breast(tmp_path / "a.npy", 0, (72, 24))
    mask = np.zeros((SIZE_PX, SIZE_PX), np.uint8)
    mask[8:, :90] = 255
    PIL.Image.fromarray(mask).save(tmp_path / "m.png")
    more, cells = ",breast_mask,background,long_axis_mm", f"{row('A', 'a.npy')},m.png,0.1,12"
    options = "--out", tmp_path / "out", "--sam-model", "none"

    assert run(capsys, "pact", "extract", spreadsheet(tmp_path, cells, more=more), *options)[0] == 0
    inside = np.load(tmp_path / "a.npy")[8:48, 49:90]
    assert pd.read_csv(tmp_path / "out/features.csv")["mean"][0] == pytest.approx(inside.mean())

    assert pd.read_csv(tmp_path / "out/long_axis.csv").long_axis_mm.isna().all()
    sheet = spreadsheet(tmp_path, f"{cells},57,9,87,39", more=",".join([more, *BOX]))
    assert run(capsys, "pact", "extract", sheet, *options)[0] == 0
    again = pd.read_csv(tmp_path / "out/long_axis.csv").iloc[0]
    assert (again.box_from, again.long_axis_mm) == ("user", pytest.approx(12, abs=2))


def test_evaluate_says_when_labels_leak_and_what_it_left_out(capsys, tmp_path):
    cohort = table(0)
    cohort.values[:, 2] = np.where(cohort.lesion, 1, np.nan)  # Being measured gives the label away.
    replace(cohort, rows=[row | {"pathology": ""} for row in cohort.rows]).write(tmp_path / "f.csv")
    options = (
        "--classifier",
        "naive-bayes",
        "--no-compare",
        "--shuffles",
        1,
        "--normalise",
        "healthy",
    )
    status, out, _ = run(
        capsys, "pact", "evaluate", tmp_path / "f.csv", "--out", tmp_path, *options
    )
    assert (status, "Naive Bayes: AUROC 1.00" in out) == (0, True)
    assert list(pd.read_csv(tmp_path / "ranking.csv").feature) == ["signal", "noise"]
    page = (tmp_path / "report.html").read_text()
    assert all(text in page for text in ("leaks the labels", "quadrants: other.", "Not assessed"))


def test_an_evaluation_is_the_same_in_one_process_and_in_two(monkeypatch):
    recipe, found = Recipe(classifier=Classifier("naive-bayes")), []
    monkeypatch.undo()  # Another process would not share the smaller settings.
    monkeypatch.setattr(evaluation, "_TRIALS_WORTH_A_PROCESS", 1)
    for cores in (1, 2):
        monkeypatch.setattr("ringscan_analysis.common.processes.THREADS", cores)
        done = evaluation.evaluate(table(0), recipe, compare=False, shuffles=2)
        found.append(done.summary())
    assert found[0] == found[1]


def test_normalising_uses_one_visit_of_one_subject_and_no_labels():
    cohort = table(0, 2)
    one, two = np.split(cohort.values, 2)
    visits = [row | {"subject": "S", "visit": row["subject"], "label": ""} for row in cohort.rows]
    for same in (cohort, replace(cohort, rows=visits)):
        values = same.normalised(Normalise.SUBJECT).values
        np.testing.assert_allclose(values, np.vstack([one / one.mean(0), two / two.mean(0)]))
    left = cohort.normalised(Normalise.OTHER_BREAST).values[:4]
    np.testing.assert_allclose(left, one[:4] / one[4:].mean(0))
