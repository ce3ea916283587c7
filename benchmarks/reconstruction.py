"""Back-projection beside other CPU beamformers, on the same 512 × 4000 frames with one speed.

    python -m benchmarks.reconstruction [--peers DIR] [--rounds 2] [--picture FILE.png]

DIR holds a virtual environment for each of `patato`, `simpa`, `zea` (with `jax`) and `pymust`. A
peer that has none is looked for in this environment. One that cannot be run counts as a miss.

ringscan's time runs from raw counts, and includes its filter, weights and interpolation. The volume
is 41 frames, 1 mm apart, which it also focuses along z. A peer is handed the filtered traces, and
only sums them, on every core, in the fastest way found for it (see reconstruction_peer.py). Its
time grows in step with the pixels, so at 1024² the slow ones make a band of rows through the
middle, and their time is scaled up. Each has one round to compile, and its best round is shown.
Agreement is the correlation with ringscan's image inside the body. The picture shows the 256² case.
Last, the kernel's arithmetic is set beside a matrix product, as the processor's limit.

k-wave-python is left out. It has no delay-and-sum, and its Fourier methods need a flat array. For
a ring it offers only time reversal, which is a whole wave simulation.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.reconstruction_peer import best_of
from ringscan_imaging.beamform.backprojection import empty_stack, project_frame, project_stack
from ringscan_imaging.beamform.elevation import Aperture, Beam
from ringscan_imaging.beamform.medium import Medium
from ringscan_imaging.beamform.slab import SlabProjector
from ringscan_imaging.geometry import Elements, Grid
from ringscan_imaging.signals.filtering import Timebase, TraceFilter, pixel_cutoff_hz
from ringscan_imaging.threads import in_threads
from ringscan_simulators.forward import render_frame
from ringscan_simulators.settings import BenchSettings
from tests.imaging import reference

FIELD_MM, SPEED_M_S, SLICES, BODY_MM = 153.6, 1520, 41, 50
RAW = Timebase(40e6, 24e-6, 4000)
ELEMENTS, WATER = Elements.at(*reference.ring(512)), Medium(SPEED_M_S)
TIMES_THE_FASTEST = 2
LEAST_AGREEMENT = 0.7


@dataclass(frozen=True)
class Case:
    name: str
    pixels: int
    slices: int
    band_rows: int
    times_patato: int

    @property
    def grid(self):
        return Grid(FIELD_MM / self.pixels, self.pixels, self.pixels)


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    method: str
    slices: int = 1
    """How many of a volume it is given. Some gain nothing from more than one."""
    banded: bool = True

    def rows(self, case):
        count = case.band_rows if self.banded else case.pixels
        return np.s_[(case.pixels - count) // 2 : (case.pixels + count) // 2]


CASES = [
    Case("Frame, 256²", 256, 1, 256, 5),
    Case("Frame, 1024²", 1024, 1, 32, 25),
    Case("Volume, 1024² × 41", 1024, SLICES, 16, 75),
]
PATATO = Peer("PATATO", "patato", "patato", banded=False)
PEERS = [
    PATATO,
    Peer("PATATO, in a compiled loop", "patato", "patato_compiled", banded=False),
    Peer("SIMPA", "simpa", "simpa"),
    Peer("zea", "zea", "zea", SLICES),
    Peer("PyMUST", "pymust", "pymust", SLICES),
    Peer("PyMUST, with its matrix kept", "pymust", "pymust_kept", SLICES),
]


def band_for(grid):
    return TraceFilter(RAW, min(pixel_cutoff_hz(grid.pixel_mm), 4.5e6))


def with_ringscan(frames, grid):
    band = band_for(grid)
    if len(frames) == 1:
        term = np.concatenate(in_threads(band.term, np.split(frames[0], 2)))
        return project_frame(term, band.timebase, ELEMENTS, WATER, grid)[None]
    z_mm = np.arange(len(frames), dtype=float)
    terms = np.empty((len(frames), 512, band.timebase.samples), np.float32)
    in_threads(lambda n: np.copyto(terms[n], band.term(frames[n])), range(len(frames)))
    aperture = Aperture(terms, z_mm, np.ones(len(frames)), band.timebase, Beam.of(5, 2.25, 110))
    return next(SlabProjector([aperture], ELEMENTS, grid).images(z_mm, WATER))


def save_traces(frames, grid, file):
    """Not every peer takes a first-sample time, so the traces start at the pulse."""
    band, lead = band_for(grid), round(RAW.times_s[0] * RAW.rate_hz)
    signals = np.zeros((len(frames), 512, lead + RAW.samples), np.float32)
    for signal, frame in zip(signals, frames, strict=True):
        for trace, term in zip(signal, band.term(frame), strict=True):
            trace[lead:] = np.interp(RAW.times_s, band.timebase.times_s, term)
    np.save(file, signals)


def with_peer(peer, folder, options):
    """For each case, its middle image and its wall and CPU seconds a slice. None if it fails."""
    jobs, shares = [folder / f"{number}.npz" for number in range(len(CASES))], []
    places_mm = np.column_stack([ELEMENTS.x_mm, ELEMENTS.y_mm, np.zeros(512)])
    for case, job in zip(CASES, jobs, strict=True):
        slices = np.roll(np.arange(case.slices), -(case.slices // 2))[: peer.slices]
        y_mm = case.grid.y_mm[peer.rows(case)]
        shares.append(len(slices) * len(y_mm) / case.pixels)
        np.savez(
            job,
            signals=str(job.with_suffix(".npy")),
            slices=slices,
            x_m=case.grid.x_mm / 1e3,
            y_m=y_mm / 1e3,
            places_m=np.float32(places_mm / 1e3),
            rate_hz=RAW.rate_hz,
            speed_m_s=SPEED_M_S,
        )
    own = options.peers.glob(f"{peer.package}/*/python*") if options.peers else []
    script = Path(__file__).with_name("reconstruction_peer.py")
    command = [min(map(str, own), default=sys.executable), script, peer.method, str(options.rounds)]
    if subprocess.run([*command, *jobs], stdout=sys.stderr, check=False).returncode:
        return None
    results = [dict(np.load(job)) for job in jobs]
    return [(it["image"], it["times_s"] / n) for it, n in zip(results, shares, strict=True)]


def report(case, ours, theirs):
    """Prints a table, and returns whether every target is met."""
    image, our_s = ours
    print(f"\n| {case.name} | ms a slice (CPU) | Ratio (CPU) | Target | Agreement |")
    print("| --- | --- | --- | --- | --- |")
    print(f"| ringscan | {1e3 * our_s[0]:.1f} ({1e3 * our_s[1]:.1f}) | | | |")
    body, met = np.hypot(case.grid.x_mm, case.grid.y_mm[:, None]) < BODY_MM, []
    for peer, (their_image, their_s) in theirs.items():
        rows, ratio = peer.rows(case), their_s / our_s
        agreement = np.corrcoef(image[rows][body[rows]], their_image[body[rows]])[0, 1]
        target = case.times_patato if peer is PATATO else TIMES_THE_FASTEST
        met.append(ratio[0] >= target and agreement >= LEAST_AGREEMENT)
        print(
            f"| {peer.name} | {1e3 * their_s[0]:.0f} ({1e3 * their_s[1]:.0f}) "
            f"| {ratio[0]:.1f} ({ratio[1]:.1f}) "
            f"| {target}: {'met' if met[-1] else 'MISSED'} | {agreement:.2f} |"
        )
    return all(met)


def report_limit(rounds):
    """Each lane of a pixel takes two multiply-adds from each element, unless they are merged."""
    side, grid, timebase = 4096, CASES[-1].grid, band_for(CASES[-1].grid).timebase
    matrix = np.ones((side, side), np.float32)
    limit = 2 * side**3 / best_of(rounds, lambda: matrix @ matrix)[1][0]
    print(f"\nThe processor multiplies float32 matrices at {limit / 1e9:.0f} GFLOP/s.")
    order = np.arange(512).reshape(8, -1).T.ravel()  # No neighbours in a group, so none are merged.
    rings = Elements.at(ELEMENTS.x_mm[order], ELEMENTS.y_mm[order]), ELEMENTS
    for lanes in (16, 48):
        stack = empty_stack(512, timebase.samples, lanes)
        stack[:] = 1
        alone_s, merged_s = (
            best_of(rounds, partial(project_stack, stack, lanes, timebase, ring, WATER, grid))[1][0]
            for ring in rings
        )
        share = 4 * lanes * 512 * grid.rows * grid.columns / alone_s / limit
        print(
            f"With {lanes} lanes and each element alone, the kernel's sums come to {share:.0%} of "
            f"that. Merging neighbours makes it {alone_s / merged_s:.1f} times as fast."
        )


def draw(images, file):
    grey = [255 * np.clip(image[::-1] / image.max(), 0, 1) for image in images.values()]
    picture = Image.fromarray(np.hstack(grey).astype(np.uint8))
    for number, name in enumerate(images):
        ImageDraw.Draw(picture).text((number * len(grey[0]) + 4, 4), f"{name} (simulated)", 255)
    picture.save(file)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    bench = BenchSettings(phantom="vessels", water_speed_m_s=SPEED_M_S, tissue_speed_m_s=SPEED_M_S)
    frames = [render_frame(bench, z_mm, 1064, noise_seed=z_mm) for z_mm in range(SLICES)]

    ours, theirs = [], {}
    with tempfile.TemporaryDirectory() as folder:
        for number, case in enumerate(CASES):
            print(f"ringscan: {case.name}", file=sys.stderr)
            some = frames[(SLICES - case.slices) // 2 :][: case.slices]
            images, times_s = best_of(options.rounds, partial(with_ringscan, some, case.grid))
            ours.append((images[case.slices // 2], times_s / case.slices))
            save_traces(some, case.grid, Path(folder, f"{number}.npy"))
        for peer in PEERS:
            print(peer.name, file=sys.stderr)
            if results := with_peer(peer, Path(folder), options):
                theirs[peer] = results
            else:
                print(f"{peer.name} could not be run. Its error is above.")

    met = [
        report(case, ours[number], {peer: results[number] for peer, results in theirs.items()})
        for number, case in enumerate(CASES)
    ]
    report_limit(options.rounds)
    if options.picture:
        images = {peer.name: results[0][0] for peer, results in theirs.items()}
        draw({"ringscan": ours[0][0], **images}, options.picture)
    return 0 if all(met) and len(theirs) == len(PEERS) else 1


if __name__ == "__main__":
    sys.exit(main())
