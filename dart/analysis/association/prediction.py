"""What the traits together add to the risk factors, in people that the fit has not seen."""

from typing import NamedTuple

import numpy as np

from dart.analysis.classifier.discrimination import CROSS_VALIDATION_VARIANCE
from dart.analysis.regression.design import independent, within
from dart.analysis.regression.fits import NotEstimableError, Response
from dart.metrics import Z_95

FOLDS = 5
PARTNERS = 400  # with whom each event is compared, at most
_EVENTS_AT_ONCE = 10_000


class Gain(NamedTuple):
    """Of the C-index, or for a number of R²."""

    before: float
    after: float
    low: float  # of the difference
    high: float


def gain(response: Response, covariates: np.ndarray, traits: np.ndarray, seed: int) -> Gain | str:
    """Or the reason for having none. Gaps take the mean, since the imputations saw the outcome."""
    rng, values = np.random.default_rng(seed), response.values
    folds = np.empty(len(values), int)
    folds[np.lexsort([rng.random(len(values)), values])] = np.arange(len(values)) % FOLDS
    try:
        scores = [
            _out_of_fold(response, np.nan_to_num(within(columns, response.strata)), folds)
            for columns in (covariates, np.hstack([covariates, traits]))
        ]
    except NotEstimableError as error:
        return str(error)
    if response.kind == "linear":
        centred = within(values, response.strata)
        shares = 1 - (centred - np.array(scores)) ** 2 / np.mean(centred**2)
        weights, spare = np.ones(len(values)), 1.0
    else:
        shares, weights = _concordance(response, np.array(scores), folds, rng)
        spare = 1 / (1 - values.mean() / (1 if response.kind == "logistic" else 2))
        if not weights.any():
            return "nobody can be compared within a site"
    before, after = np.average(shares, axis=1, weights=weights).tolist()
    gaps = weights / weights.sum() * (shares[1] - shares[0] - (after - before))
    # `spare` adds the chance in who is free of the outcome to that in who has it.
    reach = Z_95 * np.sqrt(CROSS_VALIDATION_VARIANCE * spare * (gaps @ gaps))
    return Gain(before, after, after - before - reach, after - before + reach)


def _out_of_fold(response: Response, columns: np.ndarray, folds: np.ndarray) -> np.ndarray:
    columns, scores, params = columns[:, independent(columns)], np.zeros(len(folds)), None
    for fold in range(FOLDS if columns.size else 0):
        rows = folds != fold
        params = response[rows].slopes(columns[rows], params)
        scores[~rows] = columns[~rows] @ params
    return scores


def _concordance(
    response: Response, scores: np.ndarray, folds: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For each event: the share of its partners that score lower, and how many it has.

    Its partners are those of its site and fold who were free of the outcome for longer.
    """
    ranks: np.ndarray = 2 * np.unique(response.times, return_inverse=True)[1] + (
        response.values == 0
    )
    groups, span = response.strata * FOLDS + folds, ranks.max() + 1
    order = np.lexsort([rng.random(len(ranks)), keys := groups * span + ranks])
    events = np.flatnonzero(response.values == 1)
    first = np.searchsorted(keys[order], keys[events], "right")
    counts: np.ndarray = np.searchsorted(keys[order], (groups[events] + 1) * span) - first
    shares = []
    for start in range(0, len(events), _EVENTS_AT_ONCE):
        some = slice(start, start + _EVENTS_AT_ONCE)
        steps: np.ndarray = (np.arange(PARTNERS) + rng.random((len(events[some]), 1))) / PARTNERS
        places: np.ndarray = first[some, None] + (steps * counts[some, None]).astype(int)
        partners = order[places.clip(max=len(order) - 1)]
        wins = np.sign(scores[:, events[some], None] - scores[:, partners])
        shares.append((wins.mean(axis=2) + 1) / 2)
    return np.hstack(shares), counts.astype(float)
