"""Folds of whole matched sets."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sample:
    """Some participants' features and outcomes."""

    features: np.ndarray
    is_case: np.ndarray
    sets: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Sample:
        return Sample(self.features[rows], self.is_case[rows], self.sets[rows])

    @property
    def weights(self) -> np.ndarray:
        """Every set's controls weigh the same together, or a set's size would tell of its case."""
        controls = np.bincount(self.sets, ~self.is_case)[self.sets]
        return np.where(self.is_case, 1, controls[self.is_case].mean() / controls)


def assign(sets: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold. Folds differ by one set at most."""
    names, places = np.unique(sets, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(names)) % count)[places]
