"""Drawn ultrasound images, and the commands run in this process."""

import csv
import json
from pathlib import Path

import numpy as np
import PIL.Image
from typer.testing import CliRunner

from ringscan_analysis.common.images import Image
from ringscan_analysis.common.mass import outlined

SHAPE = (140, 160)
BAR = (146, 10, 153, 109)
"""Left, top, right and bottom."""


def blob(half_height=20, half_width=30, lobes=0, swing=0.0, centre=(50, 70), shape=SHAPE):
    down, right = np.indices(shape) - np.reshape(centre, (2, 1, 1))
    down, right = down / half_height, right / half_width
    return np.hypot(down, right) <= 1 + swing * np.cos(lobes * np.arctan2(down, right))


def scene(mask, inside=40, outside=120, noise=0.0, seed=0):
    speckle = np.random.default_rng(seed).normal(0, noise, mask.shape)
    return (np.where(mask, inside, outside) + speckle).clip(1, 255).astype(np.uint8)


def mass_of(pixels, mask, pixel_mm=None):
    return outlined(Image(Path("drawn.png"), pixels, 255, pixel_mm), mask)


def colour_of(share):
    """For a share of the top velocity, from -1 to 1: red to yellow, and blue to cyan."""
    strong, green = 120 + 135 * abs(share), 230 * share**2
    return np.round((strong, green, 0) if share > 0 else (0, green, strong))


def with_bar(grey, colour=colour_of, baseline=True):
    rgb = np.repeat(grey[..., None], 3, axis=2)
    left, top, right, bottom = BAR
    rgb[:, left - 6 :] = 0
    for row in range(top, bottom + 1):
        share = 1 - 2 * (row - top + 0.5) / (bottom - top + 1)
        rgb[row, left : right + 1] = 0 if baseline and abs(share) < 0.04 else colour(share)
    return rgb


def save(folder, name, pixels, mask, **cells):
    PIL.Image.fromarray(pixels).save(folder / f"{name}.png")
    PIL.Image.fromarray(mask).save(folder / f"{name}-mask.png")
    return {"image": f"{name}.png", "mask": f"{name}-mask.png"} | cells


def sheet(path, rows, without=()):
    columns = [name for name in {k: 0 for row in rows for k in row} if name not in without]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def run(module, *arguments, status=0):
    """The JSON document that the command prints."""
    result = CliRunner().invoke(
        module.command, [*map(str, arguments), "--json"], catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def refusal(module, *arguments):
    return run(module, *arguments, status=2)["error"]


def printed(module, *arguments):
    result = CliRunner().invoke(module.command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output
