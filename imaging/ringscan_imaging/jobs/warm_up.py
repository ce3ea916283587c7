"""Compiles the numerical code ahead of the first scan."""

import numpy as np

from ringscan_imaging.beamform.backprojection import empty_stack, project_stack
from ringscan_imaging.beamform.elevation import Aperture, Beam
from ringscan_imaging.beamform.medium import Medium, Slowness
from ringscan_imaging.checks.motion import shift_between
from ringscan_imaging.focus.chords import Band, Chords
from ringscan_imaging.focus.skin_edge import first_edge
from ringscan_imaging.geometry import Elements, Grid, Outline
from ringscan_imaging.pictures.vessels import Scale, segment
from ringscan_imaging.signals.filtering import Timebase, TraceFilter, add_scaled

_TIMEBASE, _ONE = Timebase(1e6, 0, 8), np.ones(1)
_ANGLES, _BODY = np.arange(8.0), Outline.circle(0, 0, 10)
_RING = Elements.at(50 * np.cos(_ANGLES), 50 * np.sin(_ANGLES))


def warm_up_preview() -> None:
    """All that the preview needs, so that the first scan of an installation can have one."""
    stack, medium = empty_stack(len(_ANGLES), _TIMEBASE.samples, 1), Medium(1500, 1450, _BODY)
    project_stack(stack, 1, _TIMEBASE, _RING, medium, Grid(1, 8, 8))
    TraceFilter(_TIMEBASE, 1e5).term(np.zeros((1, _TIMEBASE.samples), np.int16))
    first_edge(np.zeros((1, 8), np.float32), 1, _ONE, closed=False)


def warm_up() -> None:
    """Some seconds on a new installation. Later processes load Numba's cache from disk."""
    warm_up_preview()
    terms, stack = np.zeros((1, 1, _TIMEBASE.samples), np.float32), empty_stack(1, 8, 1)
    TraceFilter(_TIMEBASE, 1e5).term(terms[0])
    Aperture(terms, _ONE, _ONE, _TIMEBASE, Beam()).focus(_ONE, None, stack, 0)
    add_scaled(terms[0], terms[0].astype(np.int16), np.float32(1))
    image, body = np.ones((8, 8), np.float32), Slowness.of_body(_BODY, 0.01)
    shift_between(image, image, np.ones((8, 2)), 1)
    segment(image, 1, Scale(1, 1, 1), image, 1, image > 0)
    band = Band.of(image, _TIMEBASE, 1500, 5)
    Chords(_BODY, body.grid, _RING, 1).compare(band, body, 1).lateness(1, 1)
