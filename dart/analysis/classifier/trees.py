"""Gradient-boosted trees."""

from typing import Any

import lightgbm
import numpy as np

from dart.analysis.classifier.folds import Sample

PAPERS = {"learning_rate": 0.05, "num_leaves": 21}
_PATIENCE = 30
_MOST_ROUNDS = 1000
# One thread, since folds run side by side. Few bins cost a cohort of this size nothing.
_FIXED = {
    "objective": "binary",
    "verbosity": -1,
    "num_threads": 1,
    "max_bin": 31,
    "force_col_wise": True,
}


class Trees:
    suffix = "txt"

    def __init__(self, booster: lightgbm.Booster) -> None:
        self._booster = booster

    @classmethod
    def load(cls, data: bytes) -> Trees:
        return cls(lightgbm.Booster(model_str=data.decode()))

    def save(self) -> bytes:
        return self._booster.model_to_string().encode()

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self._booster.predict(features, raw_score=True, num_threads=1))

    def importance(self) -> np.ndarray:
        return self._booster.feature_importance("gain")


def fit(training: Sample, parameters: dict[str, Any], rounds: int) -> Trees:
    return Trees(lightgbm.train(_FIXED | parameters, _dataset(training), rounds))


def fit_until_no_gain(
    training: Sample, validation: Sample, parameters: dict[str, Any]
) -> tuple[Trees, int, float]:
    """Also gives the best round, and the validation loss there."""
    booster = lightgbm.train(
        _FIXED | parameters,
        _dataset(training),
        _MOST_ROUNDS,
        valid_sets=[_dataset(validation)],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )
    return (
        Trees(booster),
        booster.best_iteration,
        float(booster.best_score["valid_0"]["binary_logloss"]),
    )


def _dataset(sample: Sample) -> lightgbm.Dataset:
    return lightgbm.Dataset(
        sample.features, sample.is_case.astype(np.float32), weight=sample.weights
    )
