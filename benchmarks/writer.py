"""Sustained speed of the scan writer beside three other Zarr writers, on full-size frames.

    python -m benchmarks.writer [--frames 390] [--rounds 5] [--folder DIR]

Each writer stores the same frames as fast as it can, one chunk a frame, with Blosc LZ4 and
bit-shuffle. The time runs from creating the array to closing it. Writers take turns, the median
round is shown, and each result is read back with zarr-python and tensorstore. ringscan
compresses on one thread, to leave the other core to the instrument; tensorstore and acquire-zarr
use every core.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import acquire_zarr
import numpy as np
import tensorstore
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

from benchmarks.noise import ELEMENTS, SAMPLES, noise_frames
from ringscan_storage.array_documents import signal_document
from ringscan_storage.layout import FrameLabels
from ringscan_storage.writer import SYNC_EVERY_S, ScanWriter

FRAME_MB = ELEMENTS * SAMPLES * 2 / 1e6
RIG_MB_S = 30 * FRAME_MB


def with_ringscan(path, frames):
    ring = np.zeros(ELEMENTS)
    writer = ScanWriter.create(
        path,
        frames_planned=len(frames),
        samples=SAMPLES,
        element_x_mm=ring,
        element_y_mm=ring,
        attributes={},
    )
    with ThreadPoolExecutor(1) as syncer:
        syncing, synced_s = syncer.submit(writer.sync), time.monotonic()
        for n, frame in enumerate(frames):
            writer.append(frame, FrameLabels(n, n / 30, 1064, 0, 0, 1600, 20))
            # As the instrument's recorder does, after each frame that it has stored.
            if syncing.done() and writer.sync_is_due(time.monotonic() - synced_s):
                syncing, synced_s = syncer.submit(writer.sync), time.monotonic()
    writer.finish("completed", {}, None)


def with_zarr(path, frames):
    array = zarr.create_array(
        path / "signal",
        shape=(len(frames), ELEMENTS, SAMPLES),
        chunks=(1, ELEMENTS, SAMPLES),
        dtype="int16",
        compressors=[BloscCodec(cname="lz4", shuffle="bitshuffle"), Crc32cCodec()],
    )
    for n, frame in enumerate(frames):
        array[n] = frame


def tensorstore_spec(path):
    return {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path / "signal")}}


def with_tensorstore(path, frames):
    metadata = signal_document([len(frames), ELEMENTS, SAMPLES], np.dtype("int16"))
    array = tensorstore.open(tensorstore_spec(path) | {"metadata": metadata}, create=True).result()
    writes = []
    for n, frame in enumerate(frames):
        writes.append(array[n].write(frame, can_reference_source_data_indefinitely=True))
        if len(writes) == 30:  # As with ringscan, a second of the rig's frames may be in flight.
            writes.pop(0).result()
    for write in writes:
        write.result()


def with_acquire_zarr(path, frames):
    kinds = acquire_zarr.DimensionType
    sizes = [("t", kinds.TIME, 0), ("y", kinds.SPACE, ELEMENTS), ("x", kinds.SPACE, SAMPLES)]
    array = acquire_zarr.ArraySettings(
        output_key="signal",
        data_type=np.int16,
        dimensions=[
            acquire_zarr.Dimension(
                name=name, kind=kind, array_size_px=n, chunk_size_px=n or 1, shard_size_chunks=1
            )
            for name, kind, n in sizes
        ],
        compression=acquire_zarr.CompressionSettings(
            compressor=acquire_zarr.Compressor.BLOSC1,
            codec=acquire_zarr.CompressionCodec.BLOSC_LZ4,
            level=5,
            shuffle=2,
        ),
    )
    settings = acquire_zarr.StreamSettings(store_path=str(path), arrays=[array])
    stream = acquire_zarr.ZarrStream(settings)
    for frame in frames:
        stream.append(frame)
    stream.close()


WRITERS = {
    "ringscan": (with_ringscan, f"at least every {SYNC_EVERY_S} s, and at the end"),
    "zarr-python": (with_zarr, "never"),
    "tensorstore": (with_tensorstore, "each chunk"),
    "acquire-zarr": (with_acquire_zarr, "each chunk"),
}


def measure(write, frames, folder):
    """Returns MB/s, CPU milliseconds a frame, and the compression ratio."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        path = Path(scratch, "scan.zarr")
        os.sync()  # So that no writer pays for what the one before it left in the page cache.
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        write(path, frames)
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s

        assert np.array_equal(zarr.open_array(path / "signal", mode="r")[-1], frames[-1])
        array = tensorstore.open(tensorstore_spec(path)).result()
        assert np.array_equal(array[0].read().result(), frames[0])
        stored_mb = sum(file.stat().st_size for file in path.rglob("*") if file.is_file()) / 1e6
    raw_mb = len(frames) * FRAME_MB
    return raw_mb / wall_s, 1000 * cpu_s / len(frames), raw_mb / stored_mb


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=390)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", help="on the disk to measure; by default the temporary folder")
    options = parser.parse_args()
    distinct = list(noise_frames())
    frames = [distinct[n % len(distinct)] for n in range(options.frames)]

    rounds = {name: [] for name in WRITERS}
    for turn in range(1, options.rounds + 1):
        for name, (write, _) in WRITERS.items():
            print(f"Round {turn} of {options.rounds}: {name}", file=sys.stderr)
            rounds[name].append(measure(write, frames, options.folder))

    print("| Writer | MB/s (range) | × the rig's rate | CPU ms a frame | Compression | fsync |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, results in rounds.items():
        speeds, cpu_ms, compression = zip(*results, strict=True)
        speed = statistics.median(speeds)
        print(
            f"| {name} | {speed:.0f} ({min(speeds):.0f}–{max(speeds):.0f}) "
            f"| {speed / RIG_MB_S:.1f} | {statistics.median(cpu_ms):.1f} | {compression[0]:.2f} "
            f"| {WRITERS[name][1]} |"
        )
    ours, peer = (np.median(rounds[name], axis=0) for name in ("ringscan", "tensorstore"))
    rate, cpu, _ = ours / peer
    met = rate >= 1 and cpu < 1
    print(f"\nringscan has {rate:.2f} of tensorstore's rate, in {cpu:.2f} of its CPU time.")
    print(f"Target: its rate, in less CPU time. {'Met' if met else 'MISSED'}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
