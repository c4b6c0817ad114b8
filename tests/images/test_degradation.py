import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dart

GREY = np.full((224, 224, 3), 128, np.uint8)


@given(st.integers(1, 5), st.integers(0, 2**31))
def test_a_seed_fixes_the_result(severity, seed):
    first = dart.degrade(GREY, severity, seed)
    assert not np.array_equal(first, dart.degrade(GREY, severity, seed + 1))
    assert np.array_equal(first, dart.degrade(GREY, severity, seed))
    assert (first.shape, first.dtype) == (GREY.shape, np.uint8)
    assert (GREY == 128).all()


@pytest.mark.parametrize(
    ("severity", "low", "high"), [(1, 1, 10), (2, 5, 10), (3, 5, 20), (4, 5, 25), (5, 5, 30)]
)
def test_noise_and_obstructions_follow_the_papers_table(severity, low, high):
    variances, obstructed = [], 0
    for seed in range(100):
        image = dart.degrade(GREY, severity, seed).astype(float)
        lit = image.mean(axis=2) > 0.8 * np.quantile(image, 0.6)
        obstructed += not lit.all()
        # Holes and their blurred edges are grey, so the channels differ by noise alone.
        variances.append((image[..., 0] - image[..., 1])[lit].var() / 2)
    assert 0.8 * low < min(variances) < low + 0.25 * (high - low)
    assert high - 0.25 * (high - low) < max(variances) < 1.1 * high
    assert obstructed == pytest.approx(20 * severity, abs=12)


def test_severity_zero_is_a_copy():
    assert np.array_equal(dart.degrade(GREY, 0, 1), GREY)


@pytest.mark.parametrize("severity", [-1, 6, 2.5])
def test_other_severities_are_refused(severity):
    with pytest.raises(ValueError, match="0 to 5"):
        dart.degrade(GREY, severity, 0)
