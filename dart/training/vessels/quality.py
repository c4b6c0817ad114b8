"""Fit ELVD to human quality grades."""

import numpy as np

from dart.errors import InputError
from dart.training.grades import Grades

_FOLDS = 10
_PENALTY = 10.0
_REJECT = 0.25


def check_enough(grades: Grades, path: str) -> None:
    if min(np.sum(grades.goodness > 0.5), np.sum(grades.goodness < _REJECT)) < _FOLDS:
        raise InputError(f"{path}: elvd needs {_FOLDS} good images and {_FOLDS} rejects at least")


def fit_elvd(
    features: np.ndarray, goodness: np.ndarray, participants: np.ndarray
) -> tuple[list[float], float]:
    """The coefficients, and the AUROC for rejects when cross-validated by participant."""
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedGroupKFold

    kept = goodness >= _REJECT
    held_out = np.empty(len(features))
    folds = StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=0)
    for train, test in folds.split(features, kept, participants):
        coefficients = _regress(features[train], goodness[train])
        held_out[test] = features[test] @ coefficients[:-1] + coefficients[-1]
    return _regress(features, goodness).tolist(), float(roc_auc_score(kept, held_out))


def _regress(features: np.ndarray, goodness: np.ndarray) -> np.ndarray:
    """Logistic regression on shares: each image is a good one and a reject, in proportion."""
    from sklearn.linear_model import LogisticRegression

    mean, spread = features.mean(axis=0), features.std(axis=0) + 0.01
    fitted = LogisticRegression(alpha=_PENALTY, max_iter=1000).fit(
        np.tile((features - mean) / spread, (2, 1)),
        np.repeat([1, 0], len(features)),
        sample_weight=np.concatenate([goodness, 1 - goodness]),
    )
    slopes = fitted.coef_[0] / spread
    return np.append(slopes, fitted.intercept_[0] - slopes @ mean)
