"""A trait model's estimates on crops, clean and degraded, against their labels."""

from typing import Any

import numpy as np

from dart import metrics
from dart.images.degradation import degrade
from dart.models.folder import Model
from dart.models.runtime import OnnxRuntime
from dart.resources import in_threads


def degraded(crops: np.ndarray, row: int, severity: int, seed: int) -> np.ndarray:
    own_seed = np.random.default_rng([seed, severity, row]).integers(2**31)
    return degrade(crops[row], severity, int(own_seed))


def estimate(model: Model, crops: np.ndarray, severity: int = 0, seed: int = 0) -> np.ndarray:
    """One row per crop and one column per target, in the targets' own units."""
    runtime = OnnxRuntime(model)

    def one(row: int) -> np.ndarray:
        return runtime(degraded(crops, row, severity, seed)[None])["traits"][0]

    answers = np.reshape(in_threads(one, range(len(crops))), (-1, len(model.card.targets)))
    return model.card.in_units(answers)


def agreements(names: list[str], estimates: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    return {name: metrics.agreement(estimates[:, n], labels[:, n]) for n, name in enumerate(names)}
