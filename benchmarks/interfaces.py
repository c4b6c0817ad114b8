"""Every command and Python function, on few and many inputs, small and large.

Run `python -m benchmarks.interfaces scoring|models|study --images FOLDER`, with photographs to
enlarge or shrink.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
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
_COUNTS, _PEOPLE = (1, 100, 2000), (100, 10_000)
_DISTINCT = 5


def scoring(originals: Path, scratch: Path) -> None:
    for folder in _frames(originals, scratch):
        for count in _COUNTS:
            images = _linked(folder, count)
            _command(f"dart score, {count:,}", "score", images, f"{images}.csv")
            _timed(f"dart.score, {count:,}", partial(dart.score, images), warm=count < _COUNTS[-1])
        for count in _COUNTS[:-1]:
            out = folder / f"all{count}"
            more = "--add", "measured,embedding", "--masks", out, "--report", f"{out}.html"
            _command(f"every output, {count}", "score", folder / str(count), f"{out}.csv", *more)
        pixels = decode((folder / "0.jpg").read_bytes())
        vessels = dart.segment(pixels)
        _timed("dart.segment", partial(dart.segment, pixels))
        _timed("dart.anatomy", lambda pixels=pixels: dart.anatomy(pixels).traits())
        _timed("dart.fractal_dimension", partial(dart.fractal_dimension, vessels, thin=True))
        _timed("dart.degrade", partial(dart.degrade, pixels, 5))


def models(originals: Path, scratch: Path) -> None:
    """Training is cut short, which leaves what comes before and after its steps."""
    for folder in _frames(originals, scratch):
        images, labels, here = _linked(folder, 100), folder / "l.parquet", ("--ray", "off")
        measured.run("score", images, labels, "--add", "measured", "--masks", folder / "masks")
        for verb, kind, *arguments in (
            ("train", "traits", images, labels, folder / "t", "--epochs", 1, *here),
            ("evaluate", "traits", images, labels, folder / "te"),
            ("train", "vessels", labels, folder / "v", "--steps", 10, *here),
            ("evaluate", "vessels", labels, folder / "ve"),
        ):
            _command(f"dart {verb} {kind}, 100", verb, kind, *arguments)


def study(originals: Path, scratch: Path) -> None:
    for count in _PEOPLE:
        print(f"{count:,} participants")
        folder, others = scratch / str(count), scratch / f"others {count}"
        table, scores = _participants(folder, count, "a")
        strangers, their_scores = _participants(others, count, "b")
        dart.cohort(strangers, others / "c", case="ill")
        cohort, model = folder / "c", folder / "m"
        for name, *arguments in (
            ("cohort", table, cohort, "--case", "ill", "--scores", scores),
            ("tune", cohort, scores, model),
            ("predict", model, scores, folder / "p.csv"),
            ("evaluate classifier", model, others / "c", their_scores, folder / "e"),
        ):
            _command(f"dart {name}", *name.split(), *arguments)
        _timed("dart.cohort", partial(dart.cohort, table, case="ill", scores=scores))
        _timed("dart.tune", partial(dart.tune, cohort, scores, folder / "again"), warm=False)
        _timed("dart.predict", partial(dart.predict, model, scores))
        _timed("dart.predict, 1", partial(dart.predict, model, pq.read_table(scores)[:2]))


def _frames(originals: Path, scratch: Path) -> Iterator[Path]:
    for width, height in _FRAMES:
        (folder := scratch / f"{width} x {height}").mkdir()
        for number, original in enumerate(sorted(originals.iterdir())[:_DISTINCT]):
            frame_of(original, number, width, height).save(folder / f"{number}.jpg", quality=92)
        print(folder.name)
        yield folder


def _linked(folder: Path, count: int) -> Path:
    (images := folder / str(count)).mkdir()
    for number in range(count):
        os.link(folder / f"{number % _DISTINCT}.jpg", images / f"{number}_left.jpg")
    return images


def _participants(folder: Path, count: int, prefix: str) -> tuple[Path, Path]:
    folder.mkdir()
    people = synthetic.participants(count, ord(prefix), share=0.25 if count < 1000 else 0.03)
    people["participant"] = names = np.char.add(prefix, people["participant"])
    del people["centre"]
    table, scores = folder / "t.parquet", folder / "s.parquet"
    pq.write_table(pa.table(people), table)
    pq.write_table(synthetic.scores(names, np.zeros(count), 0, 256, 0.3 * people["ill"]), scores)
    return table, scores


def _command(name: str, *arguments: object) -> None:
    print(f"  {name}: {measured.run(*arguments)}", flush=True)


def _timed(name: str, call: Callable[[], object], warm: bool = True) -> None:
    if warm:
        call()
    start = time.perf_counter()
    call()
    print(f"  {name}: {time.perf_counter() - start:.3f} s", flush=True)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (scoring, models, study)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--images", type=Path, default=Path("data/vessels/hrf/images"))
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        checks[options.check](options.images, Path(scratch))
