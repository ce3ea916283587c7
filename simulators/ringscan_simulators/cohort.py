"""Made-up subjects, each with two breasts of her own and one lesion of known size and vessels."""

import math
import random
from dataclasses import dataclass
from typing import Literal

from ringscan_simulators.phantom import CENTRE_MM, NIPPLE_MM, outline_radius_mm
from ringscan_simulators.settings import Lesion

Side = Literal["left", "right"]
Pathology = Literal["benign", "malignant"]
SIDES: tuple[Side, Side] = ("left", "right")

_LONG_AXES_MM = (8.0, 30.0)
_ROUNDNESS = (0.55, 0.9)
_HEIGHTS_MM = (12.0, 26.0)
_UNDER_SKIN_MM = 3.0
# The ranges overlap, so that no feature can tell the two kinds apart without error.
_VESSEL_MM_PER_MM2 = {"benign": (0.25, 0.65), "malignant": (0.5, 1.0)}
_BEND_PER_MM = {"benign": (0.1, 0.5), "malignant": (0.35, 1.0)}


@dataclass(frozen=True)
class Subject:
    name: str
    phantom_seeds: dict[Side, int]
    lesion: Lesion
    lesion_side: Side
    pathology: Pathology

    @property
    def lesion_quadrant(self) -> str:
        """+x is her left, so it is outwards in the left breast alone."""
        upper = self.lesion.y_mm > NIPPLE_MM[1]
        outer = (self.lesion.x_mm > NIPPLE_MM[0]) == (self.lesion_side == "left")
        return f"{'U' if upper else 'L'}{'O' if outer else 'I'}Q"


def draw_subject(number: int, seed: int) -> Subject:
    """The same for a number and a seed, whatever the cohort's size. Even numbers are malignant."""
    rng = random.Random(f"{seed} subject {number}")
    pathology: Pathology = "benign" if number % 2 else "malignant"
    seeds = {side: rng.getrandbits(32) for side in SIDES}
    return Subject(f"SIM{number:03}", seeds, _lesion(pathology, rng), rng.choice(SIDES), pathology)


def _lesion(pathology: Pathology, rng: random.Random) -> Lesion:
    """It lies under the skin and wholly in one quadrant, so that the other seven are healthy."""
    long_mm = round(rng.uniform(*_LONG_AXES_MM), 1)
    short_mm = round(long_mm * rng.uniform(*_ROUNDNESS), 1)
    while True:
        x_mm, y_mm = (round(rng.uniform(-50, 50), 1) for _ in "xy")
        z_mm, angle_deg = round(rng.uniform(*_HEIGHTS_MM), 1), rng.randrange(180)
        cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
        room_mm = float(outline_radius_mm(z_mm + short_mm / 2)) - _UNDER_SKIN_MM - long_mm / 2
        if (
            math.dist((x_mm, y_mm), CENTRE_MM) < room_mm
            and abs(x_mm - NIPPLE_MM[0]) > math.hypot(long_mm * cos, short_mm * sin) / 2
            and abs(y_mm - NIPPLE_MM[1]) > math.hypot(long_mm * sin, short_mm * cos) / 2
        ):
            return Lesion(
                x_mm=x_mm,
                y_mm=y_mm,
                z_mm=z_mm,
                long_axis_mm=long_mm,
                short_axis_mm=short_mm,
                angle_deg=angle_deg,
                vessel_mm_per_mm2=round(rng.uniform(*_VESSEL_MM_PER_MM2[pathology]), 2),
                bend_per_mm=round(rng.uniform(*_BEND_PER_MM[pathology]), 2),
            )
