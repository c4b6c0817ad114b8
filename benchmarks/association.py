"""`dart associate` on simulated cohorts: whether its intervals cover, and how it scales.

Run `python -m benchmarks.association coverage`, or `… time PEOPLE [--traits N]`.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

import dart
from benchmarks.synthetic import population

TRUTHS = {"fd": 0.77, "smoky": 1, "sited": 1, "hazy": 1}


def coverage(cohorts: int, people: int) -> dict[tuple[str, str], float]:
    """By trait and model, the share of intervals that hold the truth."""
    covered = dict.fromkeys(((t, m) for t in TRUTHS for m in ("basic", "full")), 0.0)
    for seed in range(cohorts):
        for row in dart.associate(*population(people, seed), traits=list(TRUTHS)).to_pylist():
            is_inside = row["low"] < TRUTHS[row["trait"]] < row["high"]
            covered[row["trait"], row["model"]] += is_inside / cohorts
    return covered


def timed(people: int, traits: int) -> None:
    """The whole command, with 15 covariates of which 9 have gaps."""
    with TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("people.parquet", "scores.parquet")]
        table, scores = population(people, 0, traits=traits, more=5)
        list(map(pq.write_table, (table, scores), paths, strict=True))
        names = ",".join(name for name in scores.column_names[2:] if name != "quality")
        adjust = ",".join(name for name in table.column_names if name.startswith("extra"))
        del table, scores
        start = time.perf_counter()
        options = [f"{folder}/out", "--traits", names, "--adjust", adjust]
        subprocess.run([sys.executable, "-m", "dart", "associate", *paths, *options], check=True)
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(
        f"{people:,} people, {traits} traits: {time.perf_counter() - start:.0f} s, {memory:.1f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("coverage", "time"))
    parser.add_argument("people", type=int, nargs="?", default=4000)
    parser.add_argument("--traits", type=int, default=40)
    options = parser.parse_args()
    if options.what == "time":
        timed(options.people, options.traits)
    else:
        for (trait, model), share in coverage(200, options.people).items():
            print(f"{trait}, {model}: {share:.1%}")


if __name__ == "__main__":
    main()
