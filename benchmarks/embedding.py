"""How well the embedding tells people apart: `python -m benchmarks.embedding SCORES.parquet`."""

import sys

import numpy as np
import pyarrow.parquet as pq

from dart.training.splits import split


def eye_pairs(rows: list[dict]) -> tuple[np.ndarray, np.ndarray]:
    """The left and the right embeddings of everyone who has both."""
    eyes = {(row["participant"], row["eye"]): row["embedding"] for row in rows if row["embedding"]}
    people = [person for person, eye in eyes if eye == "left" and (person, "right") in eyes]
    left, right = (np.array([eyes[person, eye] for person in people]) for eye in ("left", "right"))
    return left, right


def strangers_further(left: np.ndarray, right: np.ndarray) -> float:
    """The share of strangers' right eyes that lie further from a left eye than its own pair."""
    distances = (right**2).sum(axis=1) - 2 * left @ right.T  # Euclidean, less a row's constant
    return float((distances > distances.diagonal()[:, None]).sum(axis=1).mean() / (len(left) - 1))


def main(path: str) -> None:
    rows = pq.read_table(path, columns=["participant", "eye", "embedding"]).to_pylist()
    left, right = eye_pairs([row for row in rows if split(row["participant"]) == "test"])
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
