"""dart beside the published approach and beside decoding alone, on every core of this machine.

Run `python -m benchmarks.speed` on an idle machine.
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from functools import partial
from multiprocessing.pool import Pool
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

import dart
from benchmarks.photographs import write_files
from benchmarks.published import Published, load
from benchmarks.race import PUBLISHED, Contestant, counted, race, start_table
from dart.images import decode, decoder_pool, jpeg
from dart.images.crop import OVERSAMPLING
from dart.models.folder import load_kind
from dart.models.runtime import OnnxRuntime
from dart.resources import cores, in_threads

_SLOW_SHARE = 8  # the slow contestants get this much less work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, help="large photographs (default: synthetic)")
    parser.add_argument("--count", type=int, default=512, help="files per round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    published = Published()
    start_table("CPU")
    with TemporaryDirectory() as folder, _decoding_pool() as pool:
        written = write_files(Path(folder), options.images, options.count)
        for name, paths in written.items():
            size = statistics.mean(path.stat().st_size for path in paths) / 1000
            race(f"{name}, {size:,.0f} kB", _on_files(published, pool, paths), options.rounds)
        crops = np.stack(in_threads(load, written["JPEG"]))
        race("Crops in memory", _on_crops(published, crops), options.rounds)
        print()
        for name, paths in written.items():
            seconds = statistics.median(
                _cold(paths[0], Path(folder, f"{name}{n}")) for n in range(5)
            )
            print(f"One {name} file from a cold command: {seconds:.2f} s")


def _on_files(published: Published, pool: Pool, paths: list[Path]) -> dict[str, Contestant]:
    few = paths[: max(1, len(paths) // _SLOW_SHARE)]
    decoding = partial(pool.map, _decode, chunksize=8)
    score = partial(dart.score, device="cpu")
    return {
        PUBLISHED: counted(published.files, paths[: 2 * len(few)]),
        "dart": counted(score, paths),
        "decoding alone": counted(decoding, paths),
        "dart, measured and embedding": counted(partial(score, add=["measured", "embedding"]), few),
    }


def _on_crops(published: Published, crops: np.ndarray) -> dict[str, Contestant]:
    runtime = OnnxRuntime(load_kind("traits"))
    return {
        PUBLISHED: counted(published.crops, crops[: max(1, len(crops) // 4)]),
        "dart": counted(lambda all: in_threads(runtime, np.array_split(all, cores())), crops),
    }


def _decoding_pool() -> Pool:
    """Decoding at its best: a process per core, with the settings of dart's own decoders."""
    with mock.patch.dict(os.environ, decoder_pool.ENVIRONMENT):
        return multiprocessing.get_context("spawn").Pool(cores())


def _decode(path: Path) -> None:
    data = path.read_bytes()
    decode.decode(data, jpeg.reduction(jpeg.plain_size(data), 224 * OVERSAMPLING))


def _cold(path: Path, out: Path) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "dart", "score", str(path), f"{out}.parquet"]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
