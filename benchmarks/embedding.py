"""How well the embedding tells people apart: `python -m benchmarks.embedding SCORES.parquet`."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dart.tables.identity import Identity, fellow_eyes
from dart.training.splits import split


def eye_pairs(scores: pa.Table) -> np.ndarray:
    """The left and the right embeddings of the test participants who have both."""
    columns = scores.select([*Identity._fields, "embedding"]).to_pydict()
    vectors, people = columns["embedding"], columns["participant"]
    rows = [row for row, vector in enumerate(vectors) if vector and split(people[row]) == "test"]
    pairs = [(vectors[left], vectors[right]) for left, right in fellow_eyes(columns, rows)]
    return np.array(pairs).swapaxes(0, 1)


def strangers_further(left: np.ndarray, right: np.ndarray) -> float:
    """The share of strangers' right eyes that lie further from a left eye than its own pair."""
    distances = (right**2).sum(axis=1) - 2 * left @ right.T  # Euclidean, less a row's constant
    return float((distances > distances.diagonal()[:, None]).sum(axis=1).mean() / (len(left) - 1))


def main(path: str) -> None:
    left, right = eye_pairs(pq.read_table(path))
    both = np.concatenate([left, right])
    mean, sd = both.mean(axis=0), both.std(axis=0)
    print(f"Test participants with both eyes: {len(left)}")
    print(f"Smallest SD of a dimension: {sd.min():.3f}")
    print(f"Strangers further than the other eye: {strangers_further(left, right):.1%}")
    print(
        f"The same, standardised: {strangers_further((left - mean) / sd, (right - mean) / sd):.1%}"
    )


if __name__ == "__main__":
    main(sys.argv[1])
