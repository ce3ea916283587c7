"""Which speeds of sound and which outlines a reconstruction uses, and where each came from."""

from typing import Annotated, Literal, Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from ringscan_imaging.beamform.medium import Medium
from ringscan_imaging.focus.map_choice import NoMap, if_sharper, plausible_map, unfit_for_a_map
from ringscan_imaging.focus.speed_map import Fit
from ringscan_imaging.geometry import Elements, Floats, Outline
from ringscan_imaging.progress import Step
from ringscan_imaging.settings import Settings
from ringscan_imaging.signals.filtering import NOMINAL_SPEED_M_S, TraceFilter
from ringscan_imaging.signals.source import NO_FRAMES, Source
from ringscan_imaging.threads import THREADS, in_threads


class Acoustics(BaseModel):
    model_config = ConfigDict(frozen=True)

    water_m_s: float
    tissue_m_s: float | None = None
    """None where one speed is used everywhere. It also serves the slices that have no map."""
    tissue_speed_from: Literal["settings", "rig", "autofocus", "map"] | None = None
    one_speed_because: str | None = None
    """Set where two speeds were wanted, and could not be had."""
    no_map_because: str | None = None
    """Set where a map was wanted, and could not be had."""
    outlines: list[Outline | None]
    """The body's, one for each z. With one speed they serve the pictures only."""
    map_agreement: list[float | None] = []
    """For each z that has a map, how well opposite parts of the ring agree with it: 1 at best."""
    maps: Annotated[SkipJsonSchema[list[InstanceOf[Medium] | None]], Field(exclude=True)] = []
    """For each z, while the image is being made. They are stored as an array of their own."""

    @property
    def has_map(self) -> bool:
        return any(self.map_agreement)

    @property
    def widest_outline(self) -> Outline | None:
        found = [outline for outline in self.outlines if outline]
        return max(found, key=lambda outline: outline.mean_radius_mm, default=None)

    @property
    def summary(self) -> str:
        if self.tissue_m_s is None:
            return f"{self.water_m_s:.0f} m/s everywhere"
        tissue = f"{self.tissue_m_s:.0f} m/s in tissue (from {self.tissue_speed_from})"
        if self.has_map:
            mapped, slices = len(list(filter(None, self.map_agreement))), len(self.outlines)
            some = f" in {mapped} of {slices} slices, and elsewhere {tissue}"
            tissue = "a map of the tissue" + some * (mapped < slices)
        return f"{self.water_m_s:.0f} m/s in water, {tissue}"

    def medium(self, slices: slice = slice(None)) -> Medium:
        """The map that these slices share, or else two speeds with their median outline."""
        mapped = next(filter(None, self.maps[slices]), None)
        return mapped or Medium(
            self.water_m_s, self.tissue_m_s, median_outline(self.outlines[slices])
        )


class Traces(Protocol):
    """The filtered traces of a volume or a time-lapse, as far as focusing needs them."""

    source: Source
    elements: Elements
    band: TraceFilter

    @property
    def map_slabs(self) -> list[slice]:
        """All slices, in runs that each share a map."""

    def outlines(self, water_m_s: float) -> list[Outline | None]: ...

    def term_for_map(self, z: int, /) -> Floats:
        """`[channel, sample]`: all that is known of one slice, summed over the wavelengths."""

    def autofocus(self, water_m_s: float, outlines: list[Outline | None]) -> float | None: ...


def median_outline(outlines: list[Outline | None]) -> Outline | None:
    found = [outline for outline in outlines if outline]
    order = np.argsort([outline.mean_radius_mm for outline in found])
    return found[order[len(found) // 2]] if found else None


def choose_acoustics(traces: Traces, settings: Settings, step: Step | None = None) -> Acoustics:
    """The user's word comes first. Then comes a map, then two speeds, and then one."""
    found, settled = _without_focusing(traces, settings)
    if settled:
        return found
    if rig_m_s := traces.source.facts.rig.imaging.tissue_speed_m_s:
        found = _with(found, tissue_m_s=rig_m_s, tissue_speed_from="rig")
    elif focused_m_s := traces.autofocus(found.water_m_s, found.outlines):
        found = _with(found, tissue_m_s=focused_m_s, tissue_speed_from="autofocus")
    else:
        found = _with(
            found, one_speed_because="autofocus found no peak: --tissue-speed-m-s gives one"
        )
    return _mapped(found, traces, step) if settings.speed_map else found


def fit_maps_ahead(traces: Traces, settings: Settings) -> None:
    """Into the source's memory. Autofocus needs most of a sweep, and the first maps do not."""
    found, settled = _without_focusing(traces, settings)
    if settings.speed_map and not settled and not unfit_for_a_map(traces.elements):
        for slab in traces.map_slabs:
            _fitted_map(traces, slab, found.outlines, found.water_m_s)


def _without_focusing(traces: Traces, settings: Settings) -> tuple[Acoustics, bool]:
    """The outlines and the speeds that are given, and whether that leaves nothing to look for."""
    source, given = traces.source, settings.boundary
    water_m_s = settings.speed_m_s or source.water_m_s()
    outlines: list[Outline | None]
    outlines = [given.outline] * traces.map_slabs[-1].stop if given else traces.outlines(water_m_s)
    found = Acoustics(water_m_s=water_m_s, outlines=outlines)
    # The one speed of imported data was chosen for the whole path, body included.
    whole_path = settings.speed_m_s or (source.facts.sound_speed_m_s and not given)
    if whole_path and not settings.tissue_speed_m_s:
        return found, True
    if not any(outlines):
        because = "no body's outline was found: --boundary gives one"
        return _with(found, one_speed_because=because), True
    if given_m_s := settings.tissue_speed_m_s:
        return _with(found, tissue_m_s=given_m_s, tissue_speed_from="settings"), True
    return found, False


def _mapped(simpler: Acoustics, traces: Traces, step: Step | None) -> Acoustics:
    """With a map for each slab that is the better for one, or else with the reason for none."""
    elements, slabs, timebase = traces.elements, traces.map_slabs, traces.band.timebase
    if reason := unfit_for_a_map(elements):
        return _with(simpler, no_map_because=reason)

    def fit(slab: slice) -> Fit | NoMap:
        found = _fitted_map(traces, slab, simpler.outlines, simpler.water_m_s)
        if isinstance(found, NoMap):
            return found
        fit, term, body = found
        return traces.source.remembered(
            ("sharper", term, timebase, elements.usable, fit.medium, simpler.tissue_m_s),
            NO_FRAMES,
            lambda: if_sharper(
                fit, term, timebase, elements, body, simpler.tissue_m_s, _threads_for_a_map(traces)
            ),
        )

    tried = in_threads(fit, slabs, lambda: step.advance(1 / len(slabs)) if step else None)
    fits = [fit for fit in tried if isinstance(fit, Fit)]
    if not fits:
        why = next(why for why in reversed(NoMap) if why in tried)
        return _with(simpler, no_map_because=why.value)
    if simpler.tissue_m_s is None:
        mean_m_s = round(float(np.mean([fit.medium.mean_m_s for fit in fits])), 1)
        simpler = _with(
            simpler, tissue_m_s=mean_m_s, tissue_speed_from="map", one_speed_because=None
        )
    each = [
        fit for fit, slab in zip(tried, slabs, strict=True) for _ in range(slab.start, slab.stop)
    ]
    return _with(
        simpler,
        maps=[fit.medium if isinstance(fit, Fit) else None for fit in each],
        map_agreement=[round(fit.agreement, 3) if isinstance(fit, Fit) else None for fit in each],
    )


def _fitted_map(
    traces: Traces, slab: slice, outlines: list[Outline | None], water_m_s: float
) -> tuple[Fit, Floats, Outline] | NoMap:
    """With the traces and the outline that it was fitted to. It needs no other part of the scan."""
    bodies = {z: body for z in range(slab.start, slab.stop) if (body := outlines[z])}
    if not bodies:
        return NoMap.TOO_THIN
    z, elements, timebase = list(bodies)[len(bodies) // 2], traces.elements, traces.band.timebase
    term, threads = traces.term_for_map(z), _threads_for_a_map(traces)
    # Autofocus would guess no better for this purpose, and would make the first maps wait for it.
    speeds_m_s = water_m_s, traces.source.facts.rig.imaging.tissue_speed_m_s or NOMINAL_SPEED_M_S
    found = traces.source.remembered(
        ("map", term, timebase, elements.usable, bodies[z], speeds_m_s),
        NO_FRAMES,
        lambda: plausible_map(term, timebase, elements, bodies[z], *speeds_m_s, threads),
    )
    return found if isinstance(found, NoMap) else (found, term, bodies[z])


def _threads_for_a_map(traces: Traces) -> int:
    return max(THREADS // len(traces.map_slabs), 1)


def _with(acoustics: Acoustics, **changes: object) -> Acoustics:
    return acoustics.model_copy(update=changes)
