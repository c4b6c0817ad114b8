"""The study's statistics under the null, and its speed at a biobank's size.

Run `python -m benchmarks.study null|export|paper`.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks import measured, synthetic
from dart.analysis.classifier import discrimination, validation
from dart.analysis.classifier.features import Features, join_eyes
from dart.analysis.classifier.folds import assign
from dart.analysis.classifier.search import Problem, Search
from dart.tables.dates import DAY

_CODES = (
    "K573",
    "M179",
    "Z864",
    "R074",
    "H269",
    "I10",
    "E780",
    "E119",
    "I251",
    "I48",
    "N183",
    "I639",
)
_ARRAYS = 259  # as many diagnosis columns as a real export has


def null(folder: Path, count: int = 200, sets: int = 100, ratio: int = 3, trials: int = 3) -> None:
    """Cases are drawn afresh within each set, and the search is cut to a few trials."""
    rng = np.random.default_rng(0)
    groups = np.arange(sets).repeat(ratio + 1)
    # Members of a set resemble each other, as matching makes them.
    values = rng.normal(size=(len(groups), 2, 24)) + rng.normal(size=(sets, 1, 24))[groups]
    features, found = Features([""] * 24, join_eyes(values)), []
    for seed in range(count):
        is_case = synthetic.matched_sets(sets, ratio, seed)["is_case"].to_numpy()
        folds = assign(groups, validation.FOLDS["tuned"], seed + count)
        problem = Problem({"x": features}, is_case, groups, folds, seed)
        searches = [Search("x", fold, trials, seed, None) for fold in range(folds.max() + 1)]
        validation.search_here(problem, searches, lambda: None)
        scores = {"x": validation.out_of_fold(validation.tuned(problem, searches), features, folds)}
        variance = discrimination.CROSS_VALIDATION_VARIANCE
        found.append(
            discrimination.compare(scores, is_case, groups, seed, variance)["features"]["x"]
        )
    for name in "auroc", "concordance":
        covered = np.mean([one[f"{name}_low"] <= 0.5 <= one[f"{name}_high"] for one in found])
        print(
            f"{name}: mean {np.mean([one[name] for one in found]):.4f}, "
            f"0.5 covered in {covered:.1%}"
        )


def export(folder: Path, rows: int = 500_000, width: int = 2000) -> None:
    """Every participant has a photograph, which is the most that matching can be asked."""
    path, step = folder / "export.csv", 20_000
    with open(path, "wb") as file:
        for start in range(0, rows, step):
            options = csv.WriteOptions(include_header=not start, quoting_style="none")
            csv.write_csv(_export_rows(start, step, width), file, options)
    print(f"{rows:,} rows, {width:,} columns, {path.stat().st_size / 1e9:.1f} GB")
    for when in "past", "future":
        usage = measured.run("cohort", path, folder / when, "--when", when)
        print(
            f"{when}: {usage}, "
            f"{pq.read_metadata(folder / when / 'cohort.parquet').num_rows:,} chosen"
        )


def paper(folder: Path) -> None:
    cohort = synthetic.matched_sets(412, 5, 0)
    people, is_case = np.array(cohort["participant"].to_pylist()), cohort["is_case"].to_numpy()
    pq.write_table(cohort, folder / "c.parquet")
    pq.write_table(
        synthetic.scores(people, 0.0 * is_case, 0, 256, 0.7 * is_case), folder / "s.parquet"
    )
    for recipe in "paper", "tuned":
        arguments = folder / "c.parquet", folder / "s.parquet", folder / recipe
        usage = measured.run(
            "tune", *arguments, "--recipe", recipe, "--features", "embedding", "--ray", "off"
        )
        print(f"{recipe}, 2,472 x 256, with both controls and the report: {usage}")


def _export_rows(start: int, count: int, width: int) -> pa.Table:
    rng, people = np.random.default_rng(start), synthetic.participants(count, start)
    columns = {
        "eid": 1_000_000 + start + np.arange(count),
        "31-0.0": 1 * (people["sex"] == "male"),
        "21003-0.0": people["age"].astype(int),
        "53-0.0": np.datetime64("2007-01-01") + DAY * rng.integers(1300, size=count),
        "54-0.0": 11000 + rng.integers(22, size=count),
        "21000-0.0": rng.choice(
            [1001, 1002, 3001, 4002, -3], count, p=[0.88, 0.05, 0.03, 0.03, 0.01]
        ),
        "21001-0.0": rng.normal(27, 4, count).round(4),
        "40000-0.0": pa.array(
            np.datetime64("2011-01-01") + DAY * rng.integers(4000, size=count),
            mask=rng.random(count) > 0.08,
        ),
    }
    diagnoses, chances = (
        rng.geometric(1 / 14, count) - 1,
        np.array([20] * 5 + [3, 1.5, 0.7, 1, 0.7, 0.4, 0.3]),
    )
    for place in range(_ARRAYS):
        unused = diagnoses <= place
        columns[f"41270-0.{place}"] = pa.array(_CODES).take(
            pa.array(rng.choice(len(_CODES), count, p=chances / chances.sum()), mask=unused)
        )
        columns[f"41280-0.{place}"] = pa.array(
            np.datetime64("1997-01-01") + DAY * rng.integers(9000, size=count), mask=unused
        )
    filler = [
        pa.array(rng.normal(50, 20, count).round(2), mask=rng.random(count) > share)
        for share in (0.05, 0.3, 0.9)
    ]
    return pa.table(
        columns | {f"{100_000 + n}-0.0": filler[n % 3] for n in range(width - len(columns))}
    )


if __name__ == "__main__":
    checks = {check.__name__: check for check in (null, export, paper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    with TemporaryDirectory() as scratch:
        checks[parser.parse_args().check](Path(scratch))
