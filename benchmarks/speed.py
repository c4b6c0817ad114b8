"""dart beside the published approach and beside decoding alone, on every core of this machine.

Run `python -m benchmarks.speed` on an idle machine. Contestants take turns, and each figure
is the median of the rounds, so a passing slowdown falls on all of them.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

import dart
from benchmarks.photographs import write_files
from benchmarks.published import Published, load
from dart.images import decode
from dart.images.crop import OVERSAMPLING
from dart.models.folder import load_kind
from dart.models.runtime import OnnxRuntime
from dart.resources import cores, in_threads

_PUBLISHED = "published approach"
_SLOW_SHARE = 8  # the slow contestants get this much less work

Contestant = Callable[[], int]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, help="large photographs (default: synthetic)")
    parser.add_argument("--count", type=int, default=512, help="files per round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    published = Published()
    print(f"{cores()} cores\n\n| Input | Method | Images/s | Ratio |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        written = write_files(Path(folder), options.images, options.count)
        for name, paths in written.items():
            size = statistics.mean(path.stat().st_size for path in paths) / 1000
            _race(f"{name}, {size:,.0f} kB", _on_files(published, paths), options.rounds)
        crops = np.stack(in_threads(load, written["JPEG"]))
        _race("Crops in memory", _on_crops(published, crops), options.rounds)
        print()
        for name, paths in written.items():
            seconds = statistics.median(
                _cold(paths[0], Path(folder, f"{name}{n}")) for n in range(5)
            )
            print(f"One {name} file from a cold command: {seconds:.2f} s")


def _counted(work: Callable[..., object], items: list[Path] | np.ndarray) -> Contestant:
    def contestant() -> int:
        work(items)
        return len(items)

    return contestant


def _on_files(published: Published, paths: list[Path]) -> dict[str, Contestant]:
    few = paths[: max(1, len(paths) // _SLOW_SHARE)]
    decoding = partial(in_threads, _decode)
    contestants = {
        _PUBLISHED: _counted(published.files, paths[: 2 * len(few)]),
        "dart": _counted(_score, paths),
        "decoding alone": _counted(decoding, paths),
        "dart, measured and embedding": _counted(
            partial(_score, add=["measured", "embedding"]), few
        ),
    }
    if paths[0].suffix == ".png" and decode.has_wuffs():
        contestants["dart without pywuffs"] = _counted(partial(_score, wuffs=False), paths)
    return contestants


def _on_crops(published: Published, crops: np.ndarray) -> dict[str, Contestant]:
    runtime = OnnxRuntime(load_kind("traits"))
    return {
        _PUBLISHED: _counted(published.crops, crops[: max(1, len(crops) // 4)]),
        "dart": _counted(lambda all: in_threads(runtime, np.array_split(all, cores())), crops),
    }


def _score(paths: list[Path], add: list[str] | None = None, wuffs: bool = True) -> None:
    with nullcontext() if wuffs else mock.patch.object(decode, "has_wuffs", return_value=False):
        statuses = dart.score(paths, add or (), device="cpu")["status"].to_pylist()
    if set(statuses) != {"ok"}:
        raise SystemExit("some benchmark files were not scored, so the timing would mislead")


def _decode(path: Path) -> None:
    data = path.read_bytes()
    decode.decode(data, decode.jpeg_reduction(data, 224 * OVERSAMPLING))


def _race(title: str, contestants: dict[str, Contestant], rounds: int) -> None:
    rates: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            start = time.perf_counter()
            rates[name].append(contestant() / (time.perf_counter() - start))
    medians = {name: statistics.median(values) for name, values in rates.items()}
    for name, rate in medians.items():
        print(f"| {title} | {name} | {rate:,.1f} | {rate / medians[_PUBLISHED]:.2f} |", flush=True)


def _cold(path: Path, out: Path) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "dart", "score", str(path), f"{out}.parquet"]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
