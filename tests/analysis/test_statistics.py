import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import dart
from benchmarks.synthetic import participants, scores
from dart.analysis.classifier import discrimination
from dart.analysis.classifier.features import join_eyes
from dart.analysis.classifier.folds import assign
from dart.analysis.regression.fits import NotEstimableError, Response


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_both_measures_against_their_definitions(seed, ratio):
    rng = np.random.default_rng(seed)
    values = rng.integers(6, size=(12, ratio + 1)).astype(float)  # with many ties
    is_case, sets = np.tile(np.arange(ratio + 1) == 0, 12), np.arange(12).repeat(ratio + 1)
    found = discrimination.compare({"a": values.ravel(), "b": values.ravel()}, is_case, sets, 0)
    assert found["features"]["a"]["auroc"] == pytest.approx(roc_auc_score(is_case, values.ravel()))
    wins = (values[:, :1] > values[:, 1:]) + 0.5 * (values[:, :1] == values[:, 1:])
    assert found["features"]["a"]["concordance"] == pytest.approx(wins.mean())
    assert found["differences"][0]["auroc_low"] == found["differences"][0]["auroc_high"] == 0


def conditional_logistic(values, is_case, sets):
    return Response("cox", 1.0 * is_case, sets, np.ones(len(sets))).fit(values).params


def test_for_pairs_the_regression_is_logistic_on_differences():
    values = np.random.default_rng(0).normal(size=(300, 2, 2)) + np.array([[0.4, 0.1], [0, 0]])
    slope, _ = conditional_logistic(
        values.reshape(-1, 2), np.tile([True, False], 300), np.arange(300).repeat(2)
    )
    gaps = values[:, 0] - values[:, 1]
    fitted = LogisticRegression(alpha=0, fit_intercept=False, tol=1e-9).fit(
        np.r_[gaps, -gaps], [1] * 300 + [0] * 300
    )
    assert slope == pytest.approx(fitted.coef_[0, 0], abs=1e-4)
    with pytest.raises(NotEstimableError, match="separates the cases"):
        conditional_logistic(
            np.tile([[1.0], [0]], (19, 1)), np.tile([True, False], 19), np.arange(19).repeat(2)
        )


@given(st.integers(0, 1000), st.integers(2, 50))
def test_a_set_never_spans_folds(seed, count):
    sets = np.random.default_rng(seed).permutation(np.arange(60).repeat(3))
    folds = assign(sets, count, seed)
    assert len(set(zip(sets, folds, strict=True))) == 60
    assert np.ptp(np.bincount(folds)) <= 3


def test_one_eye_stands_in_for_both():
    joined = join_eyes(np.array([[[2, np.nan], [4, -3]]]))
    assert (joined["mean"].tolist(), joined["product"].tolist()) == ([[3, -3]], [[8, 9]])


def study(pool, fd, signal, tmp_path):
    cohort = dart.cohort(pd.DataFrame(pool), case="ill", ratio=3)
    rows = np.array(cohort["participant"].to_pylist(), int)
    table = scores(pool["participant"][rows], fd[rows], 0, 8, signal[rows])
    return dart.tune(cohort, table, tmp_path, features="embedding+traits", trials=1)


def test_an_effect_of_age_alone_stays_null(tmp_path):
    pool = participants(40_000, 3)
    older = (pool["age"] - pool["age"].mean()) / pool["age"].std()
    assert roc_auc_score(pool["ill"], older) > 0.65
    metrics = study(pool, older + np.random.default_rng(0).normal(size=len(older)), older, tmp_path)
    figures, ratio = (
        metrics["features"]["embedding+traits"],
        metrics["odds_ratios"]["fd"]["unadjusted"],
    )
    assert figures["auroc_low"] < 0.5 < figures["auroc_high"]
    assert figures["concordance_low"] < 0.5 < figures["concordance_high"]
    assert ratio["low"] < 1 < ratio["high"]


def test_a_planted_odds_ratio_is_recovered(tmp_path):
    pool, rng = participants(60_000, 4), np.random.default_rng(0)
    fd = rng.normal(size=60_000)
    pool["ill"] = 1 * (rng.logistic(size=60_000) < -3.3 - 0.5 * fd + 0.06 * (pool["age"] - 57))
    for found in study(pool, fd, 0 * fd, tmp_path)["odds_ratios"]["fd"].values():
        assert np.log(found["odds_ratio"]) == pytest.approx(-0.5, rel=0.1)


def test_a_trait_that_only_tracks_smoking_adds_nothing_once_adjusted(tmp_path):
    pool, rng = participants(20_000, 5), np.random.default_rng(0)
    pool["smoking"] = 1 * (rng.random(20_000) < 0.3)
    pool["ill"] = 1 * (rng.logistic(size=20_000) < -3.6 + 1.3 * pool["smoking"])
    fd = rng.normal(size=20_000) - pool["smoking"]
    metrics = study(pool, fd, 0 * fd, tmp_path)
    found, headline = metrics["odds_ratios"]["fd"], metrics["headline"]
    assert found["unadjusted"]["high"] < 0.9
    assert found["adjusted"]["low"] < 1 < found["adjusted"]["high"]
    assert (headline["first"], headline["second"]) == ("embedding+traits+covariates", "covariates")
    assert headline["concordance_low"] < 0


def test_the_headline_shows_a_gain_that_the_traits_alone_would_hide(tmp_path):
    pool, rng = participants(40_000, 6), np.random.default_rng(0)
    pool["smoking"], fd = 1 * (rng.random(40_000) < 0.3), rng.normal(size=40_000)
    pool["ill"] = 1 * (rng.logistic(size=40_000) < -3.9 + 1.5 * pool["smoking"] - 0.45 * fd)
    cohort = dart.cohort(pd.DataFrame(pool), outcome="ill", ratio=3)
    rows = np.array(cohort["participant"].to_pylist(), int)
    table = scores(pool["participant"][rows], fd[rows], 0)
    metrics = dart.tune(cohort, table, tmp_path, features="FD", trials=1)
    figures = metrics["features"]
    assert figures["fd"]["concordance"] < figures["covariates"]["concordance"]
    assert metrics["headline"]["concordance_low"] > 0
    assert "The retina adds to the covariates" in (tmp_path / "report.html").read_text()
