"""A trait model's estimates on crops, clean and degraded, against their labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dart import metrics
from dart.images.degradation import SEVERITIES, degrade
from dart.models.folder import Model
from dart.models.runtime import OnnxRuntime
from dart.resources import in_threads
from dart.training.traits.crop_cache import Cached

_FEWEST_ERRORS = 30
# Over 95%, since validation shows only the cameras of training, and errors on others are larger.
_COVERED = 0.96
_MOST_STRETCH = 1.5


class Estimates(NamedTuple):
    """By severity and then by crop, in the targets' own units."""

    traits: np.ndarray
    sd: np.ndarray  # of the first target; NaN if the model gives none


def degraded(crop: np.ndarray, row: int, severity: int, seed: int) -> np.ndarray:
    own_seed = np.random.default_rng([seed, severity, row]).integers(2**31)
    return degrade(crop, severity, int(own_seed))


def estimate(
    model: Model,
    crops: np.ndarray | Sequence[Cached],
    severities: tuple[int, ...] = SEVERITIES,
    seed: int = 0,
) -> Estimates:
    runtime, card = OnnxRuntime(model), model.card

    def one(case: tuple[int, int]) -> list[float]:
        severity, row = case
        crop = own.load() if isinstance(own := crops[row], Cached) else own
        outputs = runtime(degraded(crop, row, severity, seed)[None])
        return [*outputs["traits"][0], *outputs.get("sd", [np.nan])]

    cases = [(severity, row) for severity in severities for row in range(len(crops))]
    answers = np.reshape(
        in_threads(one, cases), (len(severities), len(crops), len(card.targets) + 1)
    )
    return Estimates(card.in_units(answers[..., :-1]), card.sd_in_units(answers[..., -1]))


def agreements(names: list[str], estimates: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    return {name: metrics.agreement(estimates[:, n], labels[:, n]) for n, name in enumerate(names)}


def straightening(estimates: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The slope and offset that take one trait's estimates, at every severity, onto its labels.

    Training tempers large errors and makes repeats agree, and both draw estimates to the mean.
    """
    known = np.isfinite(labels)
    if known.sum() < _FEWEST_ERRORS:
        return 1.0, 0.0
    x, y = (one.ravel() for one in np.broadcast_arrays(estimates[:, known], labels[known]))
    slope = np.mean((x - x.mean()) * y) / (x.var() + 1e-9)
    slope = float(np.clip(slope, 1 / _MOST_STRETCH, _MOST_STRETCH))
    return slope, float(np.mean(y - slope * x))


def calibration(errors: np.ndarray, sds: np.ndarray) -> tuple[float, float]:
    """The slope and offset for log SD under which 1.96 SDs cover enough errors, at every SD.

    A network errs less on its training images than on others, so this takes held-out errors.
    """
    from sklearn.linear_model import QuantileRegressor

    known = np.isfinite(errors)
    if known.sum() < _FEWEST_ERRORS:
        return 1.0, 0.0
    needed = np.log(np.abs(errors[known]) / metrics.Z_95 + 1e-9)
    line = QuantileRegressor(quantile=_COVERED, alpha=0).fit(np.log(sds[known])[:, None], needed)
    # Few images can give any slope at all, and a negative one would turn the order round.
    slope = float(np.clip(line.coef_[0], 0.3, 1.5))
    return slope, float(np.quantile(needed - slope * np.log(sds[known]), _COVERED))


def coverage(errors: np.ndarray, sds: np.ndarray) -> dict[str, list[dict[str, float]]]:
    """How often 1.96 SDs cover the error: at each severity, and in each fifth of the SDs."""
    fifths = np.array_split(np.argsort(sds, axis=None), 5)
    groups = {
        "by_severity": zip(errors, sds, strict=True),
        "by_fifth": ((errors.flat[rows], sds.flat[rows]) for rows in fifths),
    }
    return {
        name: [
            {
                "sd": float(sd.mean()),
                "rms_error": float(np.sqrt(np.mean(error**2))),
                "covered": float(np.mean(np.abs(error) <= metrics.Z_95 * sd)),
            }
            for error, sd in pairs
        ]
        for name, pairs in groups.items()
    }
