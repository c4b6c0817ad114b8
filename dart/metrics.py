"""Small statistics. Each gives NaN where it is undefined."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Z_95 = 1.96


def logistic(log_odds: Any) -> Any:
    """Through tanh, which cannot overflow. SciPy's would slow a one-image command."""
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def dice(found: np.ndarray, truth: np.ndarray) -> float:
    total = np.count_nonzero(found) + np.count_nonzero(truth)
    return 2 * np.count_nonzero(found & truth) / total if total else np.nan


def centre_line_dice(
    found: np.ndarray, found_lines: np.ndarray, truth: np.ndarray, true_lines: np.ndarray
) -> float:
    """The harmonic mean of each skeleton's share inside the other mask (Shit et al., 2021)."""
    precision = truth[found_lines].mean() if found_lines.any() else 0.0
    recall = found[true_lines].mean() if true_lines.any() else 0.0
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def pearson(x: np.ndarray, y: np.ndarray, groups: Sequence[str] | None = None) -> float:
    """Over the pairs that are complete, after removing each group's mean."""
    known = np.isfinite(x) & np.isfinite(y)
    pairs = np.column_stack([x, y])[known].astype(float)
    labels = np.array(groups)[known] if groups is not None else np.zeros(len(pairs))
    for label in set(labels):
        pairs[labels == label] -= pairs[labels == label].mean(axis=0)
    spread = np.sqrt((pairs**2).sum(axis=0).prod())
    return float(pairs[:, 0] @ pairs[:, 1] / spread) if len(pairs) > 2 and spread else np.nan


def agreement(estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """R² about the identity line, correlations, the mean error in the truth's SDs, and the
    least-squares line that predicts the truth from the estimate.
    """
    known = np.isfinite(estimate) & np.isfinite(truth)
    estimate, truth = estimate[known], truth[known]
    names = "r2", "pearson", "spearman", "bias_sd", "slope", "intercept"
    values = [np.nan] * len(names)
    if len(truth) > 2 and truth.std() and estimate.std():
        errors = (estimate - truth) / truth.std()
        correlations = pearson(estimate, truth), pearson(_ranks(estimate), _ranks(truth))
        values = [
            1 - np.mean(errors**2),
            *correlations,
            errors.mean(),
            *np.polyfit(estimate, truth, 1),
        ]
    return {"images": len(truth), **dict(zip(names, map(float, values), strict=True))}


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ties share their mean rank."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
