"""From covariates to the columns of a regression, with their gaps imputed."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from dart.analysis.disclosure import SMALLEST
from dart.errors import InputError
from dart.population.covariates import Covariates

IMPUTATIONS = 5
_ROUNDS = 3
_MOST_LEVELS = 50
_LEAST_OWN_VARIANCE = 1e-7


class Design:
    """Standardised columns, with NaN for gaps. `dropped` says why a covariate has none."""

    def __init__(self, covariates: Covariates, strata: np.ndarray) -> None:
        self.dropped: dict[str, str] = {}
        columns, owners = [], []
        for name, values in covariates.items():
            own = [one for one in _columns(name, values) if _varies(one)]
            columns += [(one - np.nanmean(one)) / np.nanstd(one) for one in own]
            owners += [name] * len(own)
            if not own:
                self.dropped[name] = "absent" if is_missing(values).all() else "constant"
        every = np.column_stack([np.zeros((len(strata), 0)), *columns])
        kept = independent(np.nan_to_num(within(every, strata)))
        self.values, self.owners = every[:, kept], np.array(owners, object)[kept]
        self.dropped |= {name: "collinear" for name in owners if name not in self.owners}
        self.names = list(dict.fromkeys(self.owners))

    def imputed(
        self,
        predictors: np.ndarray,
        strata: np.ndarray,
        seed: int,
        advance: Callable[[], object] = int,
    ) -> list[np.ndarray]:
        """Completed copies, or the values themselves if they are whole.

        `predictors` must hold the outcome and the traits. Without them a filled-in covariate
        would be unrelated to either, and would adjust for too little.
        """
        if not np.isnan(self.values).any():
            return [self.values]
        from sklearn.impute import IterativeImputer

        known = np.hstack([within(self.values, strata), np.nan_to_num(within(predictors, strata))])
        means = stratum_means(self.values, strata)
        copies = []
        for number in range(IMPUTATIONS):
            imputer = IterativeImputer(
                max_iter=_ROUNDS,
                sample_posterior=True,
                skip_complete=True,
                random_state=(seed * IMPUTATIONS + number) % 2**32,
            )
            copies.append(imputer.fit_transform(known)[:, : len(self.owners)] + means)
            advance()
        return copies


def is_missing(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype == object else np.isnan(values)


def stratum_means(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """For each row, of the known values in its stratum. Strata are numbered from 0."""
    members = sparse.csc_array((np.ones(len(strata)), strata, np.arange(len(strata) + 1)))
    counts = members @ np.isfinite(values).astype(float)
    return (members @ np.nan_to_num(values) / np.maximum(counts, 1))[strata]


def within(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    return values - stratum_means(values, strata)


def independent(centred: np.ndarray) -> np.ndarray:
    """Which columns add something to those before them. They are in SDs."""
    left, kept = centred.T @ centred / len(centred), np.zeros(centred.shape[1], bool)
    for column in range(len(kept)):
        if left[column, column] > _LEAST_OWN_VARIANCE:
            kept[column] = True
            left = left - np.outer(left[column], left[column]) / left[column, column]
    return kept


def _varies(values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    return len(known) > 0 and np.ptp(known) > 0


def _columns(name: str, values: np.ndarray) -> Iterator[np.ndarray]:
    """One for each level but the commonest. Levels of a few people share one."""
    if values.dtype != object:
        yield values.astype(float)
        return
    counts = Counter(values[values != ""].tolist())
    levels = sorted(counts, key=lambda level: (-counts[level], level))[1:]
    common = [[level] for level in levels if counts[level] >= SMALLEST]
    if len(common) > _MOST_LEVELS:
        raise InputError(
            f"{name!r} has {len(counts):,} categories: group them into {_MOST_LEVELS} or fewer"
        )
    for group in [*common, levels[len(common) :]]:
        members = set(group)
        yield np.array([cell in members if cell else np.nan for cell in values], float)
