import numpy as np
import pytest

from tests.analysis.sono.drawn import blob, save, scene


@pytest.fixture(scope="session")
def drawn_cohort(tmp_path_factory):
    """A folder and its rows: black round cysts, grey oval fibroadenomas and tall spiky cancers."""
    folder = tmp_path_factory.mktemp("masses")
    random = np.random.default_rng(0)
    kinds = {
        "cyst": (17, 18, 0.0, 15),
        "fibroadenoma": (13, 26, 0.05, 70),
        "invasive carcinoma": (23, 17, 0.25, 50),
    }
    rows = []
    for number in range(18):
        label, (height, width, swing, inside) = list(kinds.items())[number % 3]
        height, width, inside = np.array([height, width, inside]) * random.uniform(0.9, 1.1, 3)
        swing += random.uniform(0, 0.03)
        mask = blob(height, width, 7, swing)
        cells = {"label": label, "subject": f"S{number}", "pixel_mm": 0.1}
        ratings = {"round": 1 - 3 * swing, "polygonal": 0.2, "lobulated": swing}
        pixels = scene(mask, inside, noise=8, seed=number)
        row = save(folder, f"m{number}", pixels, mask, **cells)
        rows.append((row, ratings | {"irregular": 3 * swing}))
    return folder, [row for row, _ in rows], [row | ratings for row, ratings in rows]
