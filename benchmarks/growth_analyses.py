"""The inputs of `benchmarks.growth` for the analyses, as `growth_inputs` describes."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from ringscan import mammo
from ringscan_analysis.mammography.score import PUBLISHED
from ringscan_analysis.pact.cohort.feature_table import Quadrants
from ringscan_imaging.jobs.reconstruct import reconstruct
from ringscan_imaging.settings import Settings
from ringscan_storage.annotations import add_remark
from ringscan_storage.marks import MarkChange, ReadingChange
from ringscan_storage.register import Register
from tests.analysis.bench.motion import stack
from tests.analysis.features import phantoms
from tests.analysis.features import test_mri as mri
from tests.analysis.learning import test_commands as cohorts
from tests.analysis.mammo.support import drawn_breast, save_raw, save_study
from tests.analysis.read_case import BENCH, take_case
from tests.analysis.sono import drawn
from tests.analysis.test_reading import MARKS
from tests.imaging import scans
from tests.study.support import take


def projection(scale):
    """A projection of 400² or 1265² pixels of 0.15 mm"""
    side_px = round(400 * scale**0.5)
    middle_mm, box_px = (
        side_px * 0.15 / 2,
        f"{side_px // 2 - 60} " * 2 + f"{side_px // 2 + 60} " * 2,
    )
    lesion = (middle_mm, middle_mm, 14, 10)
    np.save("a.npy", phantoms.breast(0, side_px, 0.15, lesion, vessels=22 * scale))
    plain = "--pixel-mm 0.15 --side left"
    return [
        f"pact features a.npy {plain} --out features",
        f"pact lesion a.npy {plain} --box-px {box_px} --no-sam --out lesion",
        f"pact follow-up a.npy a.npy {plain} --out follow-up",
    ]


def timelapse(scale):
    """A stack of 186 or 1,860 frames of 104²"""
    np.save("a.npy", np.tile(stack(93), (2 * scale, 1, 1)))  # Four whole breaths each.
    return ["pact elastography a.npy --pixel-mm 0.5 --rate-hz 10 --duration-s 200 --out results"]


def cohort(scale):
    """A cohort of 6 or 60 projections of 96²"""
    rows = []
    for n in range(6 * scale):
        cohorts.breast(Path(f"{n}.npy"), n, (72, 24))
        rows.append(cohorts.row(f"S{n}", f"{n}.npy") + ",UOQ")
    cohorts.spreadsheet(Path(), *rows, more=",lesion_quadrant")
    return [
        "pact extract cohort.csv --out extracted",
        "pact cohort cohort.csv --classifier svm --no-compare --shuffles 1 --out results",
    ]


def features(scale):
    """A table of 39 or 390 subjects, with 42 features of each quadrant"""
    for seed, name in enumerate(("a.csv", "new.csv")):
        few = cohorts.table(seed, 39 * scale)
        noise = np.random.default_rng(seed).uniform(1, 2, (len(few.rows), 39))
        names = [*few.names, *(f"noise_{n}" for n in range(39))]
        Quadrants(few.rows, names, np.hstack([few.values, noise])).write(Path(name))
    return [
        "pact evaluate a.csv --no-compare --shuffles 1 --out results",
        "pact train a.csv --out model",
        "pact predict new.csv --model model --out predicted",
    ]


def mammogram(scale):
    """A mammogram of 0.8 or 8 million pixels"""
    shape = round(1000 * scale**0.5), round(800 * scale**0.5)
    save_raw(Path("a.dcm"), drawn_breast(0, shape)[0], 0.094, BurnedInAnnotation="NO")
    take(Path("data"), "one", "P001")
    mri.write_series(Path("mri"), np.random.default_rng(0).uniform(0, 999, (256, 256, 10 * scale)))
    save_study(Path("a.csv"), PUBLISHED.features)
    mammo.train(Path("a.csv"), Path("model"))
    return [
        "mammo predict a.dcm --model model --out predicted",
        "mammo score a.dcm --subject P001 --out scored",
        "mammo features a.dcm --out measured",
        "report P001 scored --out report.html",
        "reading attach data P001 a.dcm --modality mammogram --label CC",
        "reading attach data P001 mri --modality mri --label MRI",
    ]


def matched_sets(scale):
    """A mammography study of 180 or 1,800 women"""
    for seed, name in enumerate(("a.csv", "other.csv")):
        save_study(Path(name), PUBLISHED.features, sets=60 * scale, seed=seed)
    return [
        "mammo train a.csv --out model",
        "mammo evaluate other.csv --model model --adjust density --out results",
    ]


def masses(scale):
    """10 or 100 ultrasound images of 160 × 140"""
    rng, rows = np.random.default_rng(0), []
    for n in range(10 * scale):
        malignant = n % 5 < 2
        mask = drawn.blob(*rng.uniform(15, 28, 2), 7, rng.uniform(0, 0.1) + 0.07 * malignant)
        rgb = drawn.with_bar(drawn.scene(mask, noise=8, seed=n))
        rgb[46:54, 58 : 62 + rng.integers(12) + 6 * malignant] = drawn.colour_of(
            rng.uniform(0.1, 1)
        )
        cells = {"label": ("benign", "malignant")[malignant], "subject": f"S{n}"}
        rows.append(drawn.save(Path(), f"m{n}", rgb, mask, **cells))
    drawn.sheet(Path("a.csv"), rows)
    steps = (
        "features a.csv --out {0}-measured",
        "train a.csv --out {0}.model",
        "evaluate a.csv --out {0}-results",
        "predict a.csv --model {0}.model --allow-trained --out {0}.csv",
    )
    return [f"{name} {step.format(name)}" for name in ("ultrasound", "doppler") for step in steps]


def angiogram(scale):
    """An MRI of 0.36 or 3.6 million voxels, and a projection of 240² or 759² pixels"""
    stretch, points = scale ** (1 / 3), mri.vessel_points()
    shape = np.round(stretch * np.array([80, 56, 80])).astype(int)
    tissue = np.linalg.norm((np.indices(shape).T - shape / 2) / (0.46 * shape), axis=-1).T < 1
    vessels = mri.drawn(stretch * points + shape / 2, shape, 0.7)
    noise = np.random.default_rng(0).rayleigh(10, shape)
    mri.write_series(Path("mri"), 150 * tissue + 900 * vessels + noise)
    side_px = round(240 * scale**0.5)
    pixel_mm = 96 * stretch / side_px
    seen_mm = stretch * (mri.seen_from(points, 24, -13, 7) + 48)
    np.save("a.npy", mri.drawn(seen_mm / pixel_mm, (side_px, side_px), 0.4 / pixel_mm))
    return [f"pact mri a.npy mri --pixel-mm {pixel_mm:.2f} --side left --out results"]


def two_colours(scale):
    """A two-colour volume of 13 slices, of 324² or 1024² pixels"""
    scan = scans.take(Path("a.zarr"), scans.MEDIUM, 1.5, (14, 26))
    pixel_mm = 153.6 / round(324 * scale**0.5)
    speed_m_s = scans.MEDIUM.tissue_speed_m_s
    settings = Settings(pixel_mm=pixel_mm, field_mm=153.6, tissue_speed_m_s=speed_m_s)
    reconstruct(scan, Path("images"), settings)
    return ["pact oxygenation images/a --include-flawed --out results"]


def readings(scale):
    """1 or 10 cases of 400² × 9, each marked by three readers"""
    Path("data").mkdir()
    Register(Path("data")).create()
    settings = Settings(pixel_mm=0.3, field_mm=120, tissue_speed_m_s=BENCH.tissue_speed_m_s)
    for n in range(scale):
        scan = take_case(Path(f"data/scan{n}.zarr"), subject=f"P{n:03}")
        for author in ("ana", "ben", "cy"):
            made = {"author": author, "time_utc": datetime.now(UTC)}
            marks = [MarkChange(**made, number=n, shape=s) for n, s in enumerate(MARKS[author], 1)]
            for change in (*marks, ReadingChange(**made, finished=True)):
                add_remark(scan, lambda _, change=change: change)
        reconstruct(scan, Path("data/reconstructions"), settings)
    return [
        "reading sizes data --include-flawed --out sizes",
        "reading export data --dicom --out findings",
    ]


def drawn_subjects(scale):
    """1 or 10 subjects to simulate"""
    return [f"pact simulate-cohort --subjects {scale} --out cohort"]


ANALYSES = (
    *(projection, angiogram, two_colours, timelapse, cohort, features, drawn_subjects, readings),
    *(mammogram, matched_sets, masses),
)
