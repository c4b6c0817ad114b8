"""Every command and Python function, on few and many inputs, small and large.

Run `python -m benchmarks.interfaces --images FOLDER`, with photographs to enlarge or shrink.
"""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import dart
from benchmarks import measured, synthetic
from benchmarks.photographs import frame_of
from dart.images.decode import decode

_FRAMES = ((512, 512), (2048, 1536), (4288, 2848))
_COUNTS = (1, 100, 10_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, required=True)
    originals = sorted(parser.parse_args().images.iterdir())[:5]
    with TemporaryDirectory() as scratch:
        for width, height in _FRAMES:
            _photographs(Path(scratch, f"{width} x {height}"), originals, width, height)
        for count in 100, 10_000:
            _study(Path(scratch, f"{count:,} participants"), count)


def _photographs(folder: Path, originals: list[Path], width: int, height: int) -> None:
    folder.mkdir()
    for number, original in enumerate(originals):
        frame_of(original, number, width, height).save(folder / f"{number}.jpg", quality=92)
    for count in _COUNTS:
        (images := folder / str(count)).mkdir()
        for number in range(count):
            os.link(folder / f"{number % len(originals)}.jpg", images / f"{number}_left.jpg")
        usage = measured.run("score", images, f"{images}.csv")
        print(f"{folder.name}, {count:,}: dart score {usage}", flush=True)
        if count < _COUNTS[-1]:
            _timed("dart.score", partial(dart.score, images))
    more = (
        "--add",
        "measured",
        "--add",
        "embedding",
        "--masks",
        folder / "masks",
        "--report",
        folder / "r.html",
    )
    print(
        "  one file, with every output:",
        measured.run("score", folder / "1", folder / "s.csv", *more),
    )
    pixels = decode((folder / "0.jpg").read_bytes())
    _timed("dart.segment", partial(dart.segment, pixels))
    _timed(
        "dart.fractal_dimension", partial(dart.fractal_dimension, dart.segment(pixels), thin=True)
    )
    _timed("dart.degrade", partial(dart.degrade, pixels, 5))


def _study(folder: Path, count: int) -> None:
    folder.mkdir()
    people = synthetic.participants(count, 0, share=0.2 if count < 1000 else 0.03)
    del people["centre"]
    table, scores = folder / "t.parquet", folder / "s.parquet"
    pq.write_table(pa.table(people), table)
    pq.write_table(
        synthetic.scores(people["participant"], np.zeros(count), 0, 256, 0.3 * people["ill"]),
        scores,
    )
    print(folder.name)
    for command, *arguments in (
        ("cohort", table, folder / "c", "--case", "ill", "--scores", scores),
        ("tune", folder / "c", scores, folder / "m"),
        ("predict", folder / "m", scores, folder / "p.csv"),
    ):
        print(f"  dart {command} {measured.run(command, *arguments)}", flush=True)
    _timed("dart.cohort", partial(dart.cohort, table, case="ill", scores=scores))
    _timed("dart.predict", partial(dart.predict, folder / "m", scores))


def _timed(name: str, call: Callable[[], object]) -> None:
    call()
    start = time.perf_counter()
    call()
    print(f"  {name} {time.perf_counter() - start:.3f} s", flush=True)


if __name__ == "__main__":
    main()
