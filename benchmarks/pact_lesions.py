"""Measured against true long axis on a simulated cohort, by how much the search is told.

    python -m benchmarks.pact_lesions COHORT_FOLDER [--sam-model NAME] [--told box ...]

The folder is from `ringscan pact simulate-cohort`. Its first 12 subjects are left out, since the
search's settings were chosen on them. The box is the true ellipse's, with 3 mm to spare each way.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from skimage.draw import ellipse

from ringscan_analysis.pact.lesions import find_lesion
from ringscan_analysis.pact.maps import compute_maps
from ringscan_analysis.pact.projection import load_projection
from ringscan_analysis.pact.quadrants import find_nipple, within_quadrants
from ringscan_analysis.pact.sam import load_sam

TUNED_ON, SPARE_MM = 12, 3
TOLD = ("nothing", "quadrant", "box")


def true_mask(case, shape):
    mask, radius_px = np.zeros(shape, bool), 0.5 / case.pixel_mm
    radii_px = case.short_axis_mm * radius_px, case.long_axis_mm * radius_px
    centre = case.centre_y_px, case.centre_x_px
    mask[ellipse(*centre, *radii_px, shape, np.radians(case.angle_deg))] = True
    return mask


def measure(folder, case, told, segmenter):
    """For each of `told`: the true and measured long axis, and whether it lay on the lesion."""
    nipple_px = case.nipple_x_px, case.nipple_y_px
    projection = load_projection(
        folder / case.image, pixel_mm=case.pixel_mm, side=case.side, nipple_px=nipple_px
    )
    maps, truth = compute_maps(projection), true_mask(case, projection.pixels.shape)
    nipple, spare_px = find_nipple(projection, maps.vessels), round(SPARE_MM / case.pixel_mm)
    points = np.argwhere(truth)[:, ::-1]
    hints = {
        "nothing": {},
        "quadrant": {"near": within_quadrants(projection, nipple, [case.lesion_quadrant])},
        "box": {"box_px": (*(points.min(0) - spare_px), *(points.max(0) + 1 + spare_px))},
    }
    for name in told:
        if size := find_lesion(projection, maps, segmenter=segmenter, **hints[name]).size:
            x, y = map(round, size.centroid_px)
            yield name, (case.long_axis_mm, size.long_axis_mm, truth[y, x])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sam-model", help="by default the K-means mask is used")
    parser.add_argument("--told", nargs="+", choices=TOLD, default=TOLD)
    options = parser.parse_args()
    truth, sheet = (pd.read_csv(options.folder / name) for name in ("truth.csv", "cohort.csv"))
    cases = truth[TUNED_ON:].merge(sheet, on=["subject", "side"], suffixes=("", "_sheet"))
    segmenter = load_sam(options.sam_model) if options.sam_model else None
    results = defaultdict(list)
    for case in cases.itertuples():
        for name, result in measure(options.folder, case, options.told, segmenter):
            results[name].append(result)

    print(f"{len(cases)} SIMULATED lesions, by {options.sam_model or 'K-means'}. Misses count too.")
    for name, rows in results.items():
        true_mm, measured_mm, hits = np.array(rows).T
        errors_mm = measured_mm - true_mm
        print(
            f"Told {name}: {len(rows)} masks, {hits.sum():.0f} centred on the lesion; mean error "
            f"{abs(errors_mm).mean():.1f} mm, bias {errors_mm.mean():+.1f} mm, "
            f"r² {np.corrcoef(true_mm, measured_mm)[0, 1] ** 2:.2f}."
        )


if __name__ == "__main__":
    main()
