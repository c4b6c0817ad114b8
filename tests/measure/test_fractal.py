import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import dart


def line():
    mask = np.zeros((700, 700), bool)
    mask[350] = True
    return mask


def triangle():
    rows, columns = np.indices((1024, 1024))
    return rows & columns == 0


def carpet():
    mask = np.ones((1, 1), bool)
    for _ in range(6):
        mask = np.kron(mask, [[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    return mask


@pytest.mark.parametrize(
    ("mask", "theory"),
    [
        (line(), 1),
        (np.eye(700), 1),
        (np.ones((700, 700)), 2),
        (triangle(), np.log(3) / np.log(2)),
        (carpet(), np.log(8) / np.log(3)),
    ],
    ids=["line", "diagonal", "square", "triangle", "carpet"],
)
@pytest.mark.parametrize("q", [0, 1, 2])
def test_known_shapes(mask, theory, q):
    assert dart.fractal_dimension(mask, q) == pytest.approx(theory, abs=0.1)


def test_stare_matches_the_published_mean(data):
    masks = [np.asarray(Image.open(path)) for path in (data / "vessels/stare/masks").iterdir()]
    found = np.array([[dart.fractal_dimension(mask, q) for q in (0, 1, 2)] for mask in masks])
    d0, d1, d2 = found.mean(axis=0)
    assert d0 == pytest.approx(1.567, abs=0.05)
    assert d0 > d1 > d2


def test_thinning_makes_a_band_a_line():
    band = np.zeros((700, 700), bool)
    band[320:380] = True
    assert dart.fractal_dimension(band) > 1.3
    assert dart.fractal_dimension(band, thin=True) == pytest.approx(1, abs=0.1)


@given(st.integers(0, 2**32), st.integers(16, 120), st.integers(16, 120), st.integers(0, 3))
def test_turning_and_spelling_a_mask_change_nothing(seed, height, width, turns):
    mask = np.random.default_rng(seed).random((height, width)) < 0.2
    expected = pytest.approx(dart.fractal_dimension(mask))
    rgb = np.dstack([mask * np.uint8(255)] * 3)
    for same in (np.rot90(mask, turns), mask.T, mask * 0.6 + 0.2, mask.astype(int), rgb):
        assert dart.fractal_dimension(same) == expected


def test_an_empty_mask_has_no_dimension():
    assert np.isnan(dart.fractal_dimension(np.zeros((64, 64))))


def test_a_list_of_numbers_is_refused():
    with pytest.raises(ValueError, match="two dimensions"):
        dart.fractal_dimension(np.ones(100))
