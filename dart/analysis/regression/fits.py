"""One trait's effect on an outcome: Cox, logistic or linear, pooled over imputations."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats
from statsmodels.discrete.discrete_model import Logit
from statsmodels.regression.linear_model import OLS

from dart.analysis.regression.cox import Cox, RiskSets
from dart.analysis.regression.design import independent, within

Kind = Literal["cox", "logistic", "linear"]
FEWEST_EVENTS = 10
_EVENTS_PER_TERM = 2
_LARGEST_SLOPE = 5  # per SD: a ratio of 150 comes only of a likelihood without a maximum


class NotEstimableError(Exception):
    """Its text names the cause."""


class Fit(NamedTuple):
    params: np.ndarray  # of the columns given, with 0 for any that added nothing
    variance: float  # of the last
    freedom: float = np.inf
    proportional: float = np.nan


class Effect(NamedTuple):
    """A ratio, or for a number a slope, with its 95% interval."""

    estimate: float
    low: float
    high: float
    p: float
    proportional: float  # the p for a steady hazard ratio


@dataclass(frozen=True)
class Response:
    """With one case in each stratum and equal times, Cox's is the conditional logistic model."""

    kind: Kind
    values: np.ndarray
    strata: np.ndarray  # numbered from 0
    times: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Response:
        return Response(self.kind, self.values[rows], self.strata[rows], self.times[rows])

    @cached_property
    def risk(self) -> RiskSets:
        return RiskSets(self.times, self.values == 1, self.strata)

    @property
    def events(self) -> int | None:
        return None if self.kind == "linear" else int(self.values.sum())

    def check(self, terms: int = 1) -> None:
        count, what = len(self.values), "people"
        if self.events is not None:
            count, what = self.events, "events"
            if self.kind == "logistic" and count > len(self.values) / 2:
                count, what = len(self.values) - count, "people without the outcome"
        if count < (least := max(FEWEST_EVENTS, _EVENTS_PER_TERM * terms)):
            model = "a fit" if least == FEWEST_EVENTS else f"a fit of {terms} terms"
            raise NotEstimableError(f"too few {what}: {model} needs {least}")

    def for_imputing(self) -> np.ndarray:
        """The outcome as White and Royston (2009) put it into an imputation."""
        parts = [self.values, *([self.risk.cumulative_hazard()] if self.kind == "cox" else [])]
        return np.column_stack([one / (one.std() or 1) for one in parts])

    def fit(self, columns: np.ndarray, start: np.ndarray | None = None) -> Fit:
        """The last column is the one of interest. Each stratum has its own baseline."""
        found = self._of_independent(columns, start)
        is_bounded = (
            abs(found.params[-1]) < _LARGEST_SLOPE and 0 < found.variance < _LARGEST_SLOPE**2
        )
        if self.kind != "linear" and not is_bounded:
            raise NotEstimableError(
                "the fit did not converge: the trait, or with it a covariate, separates the cases"
            )
        return found

    def slopes(self, columns: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        """For prediction, where no one column need be well estimated."""
        return self._of_independent(columns, start, needs_last=False).params

    def _of_independent(
        self, columns: np.ndarray, start: np.ndarray | None, needs_last: bool = True
    ) -> Fit:
        centred = within(columns, self.strata)
        kept = independent(centred)
        if not (kept[-1] if needs_last else kept.any()):
            raise NotEstimableError("the trait is constant, or the covariates determine it")
        self.check(int(kept.sum()))
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            found = self._fit(centred[:, kept], None if start is None else start[kept])
        params = np.zeros(len(kept))
        params[kept] = found.params
        return found._replace(params=params)

    def _fit(self, columns: np.ndarray, start: np.ndarray | None) -> Fit:
        count = columns.shape[1]
        start = np.zeros(count) if start is None else start
        if self.kind == "linear":
            model = OLS(within(self.values, self.strata), columns, hasconst=False)
            model.df_resid = freedom = len(columns) - count - len(np.unique(self.strata))
            found = model.fit(method="qr")
            if freedom < 1 or not found.ssr > 1e-12 * found.uncentered_tss:
                raise NotEstimableError("the outcome is constant, or the model determines it")
            return Fit(found.params, found.bse[-1] ** 2, freedom)
        if self.kind == "cox":
            model = Cox(self.risk, columns)
        else:
            model, baselines = self._logit(columns)
            start = np.append(baselines, start)
        found = model.fit(
            start,
            method="minimize",
            min_method="trust-exact",
            maxiter=60,
            gtol=1e-6 * self.values.sum() ** 0.5 / len(columns),
            disp=False,
            skip_hessian=True,
        )
        params, information = found.params, -model.hessian(found.params)
        if not np.isfinite(information).all():
            raise NotEstimableError("the fit did not converge")
        covariance = np.linalg.pinv(information, 1e-13, hermitian=True)
        step = covariance @ model.score(params)
        # Past the largest slope, `fit` can name the cause.
        if abs(params[-1]) < _LARGEST_SLOPE and step[-1] ** 2 > 1e-6 * covariance[-1, -1]:
            raise NotEstimableError("the fit did not converge")
        steady = model.proportional(params, information)[-1] if self.kind == "cox" else np.nan
        return Fit(params[-count:], covariance[-1, -1], proportional=steady)

    def _logit(self, columns: np.ndarray) -> tuple[Logit, np.ndarray]:
        """Without the strata that have only cases or none, which say nothing of any slope."""
        shares = np.bincount(self.strata, self.values) / np.maximum(np.bincount(self.strata), 1)
        mixed = np.flatnonzero((shares > 0) & (shares < 1))
        if not len(mixed):
            raise NotEstimableError("no site has people both with and without the outcome")
        rows = np.isin(self.strata, mixed)
        exog = np.hstack([self.strata[rows, None] == mixed, columns[rows]])
        model = Logit(self.values[rows], exog, hasconst=False, check_rank=False)
        return model, np.log(shares[mixed] / (1 - shares[mixed]))


def effect(response: Response, trait: np.ndarray, copies: Sequence[np.ndarray]) -> Effect:
    """By Rubin's rules, over the imputed `copies` of the covariates."""
    fits: list[Fit] = []
    for covariates in copies:
        start = fits[-1].params if fits else None
        fits.append(response.fit(np.column_stack([covariates, trait]), start))
    slopes, count = np.array([fit.params[-1] for fit in fits]), len(fits)
    between = (1 + 1 / count) * slopes.var(ddof=1) if count > 1 else 0
    variance = np.mean([fit.variance for fit in fits]) + between
    doubt = 1 / fits[0].freedom + (between / variance) ** 2 / max(1, count - 1)
    spread = stats.t(1 / doubt) if doubt else stats.norm()
    slope, error = slopes.mean(), np.sqrt(variance)
    ends = slope + spread.ppf(0.975) * error * np.array([0, -1, 1])
    estimate, low, high = (ends if response.kind == "linear" else np.exp(ends)).tolist()
    steady = float(np.median([fit.proportional for fit in fits]))
    return Effect(estimate, low, high, float(2 * spread.sf(abs(slope) / error)), steady)
