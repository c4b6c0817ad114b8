import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dart.images.crop import disc
from dart.training.traits import crop_faults
from dart.training.traits.samples import TraitSamples, fast_augment

PLAIN = np.full((224, 224, 3), 120, np.uint8) * disc(224)[..., None]


def samples(clarity):
    arrays = {
        "crop": np.stack([PLAIN] * 7),
        "maps": np.zeros((7, 112, 112, 2), np.uint8),
        "traits": np.arange(7, dtype=np.float32)[:, None],
        "clarity": np.full(7, clarity, np.float32),
    }
    return TraitSamples(arrays, fast_augment, seed=0, twins=True)(np.arange(60))


@given(st.integers(0, 2**31))
def test_clouding_leaves_no_dark_rim_to_tell_it_by(seed):
    image, kept = crop_faults.clouded(PLAIN, np.random.default_rng(seed))
    offsets = np.arange(224) - 111.5
    radius, inside = np.hypot(offsets, offsets[:, None]), disc(224) > 0
    rim, beside = image[inside & (radius > 109.3)], image[(radius > 106) & (radius < 107)]
    assert rim.mean() > 0.88 * beside.mean()
    assert not image[~inside].any()
    assert 0 < kept <= 1


def test_twins_are_two_clear_views_of_one_photograph():
    batch = samples(0.9)
    first, second = np.flatnonzero(batch["twin"] >= 0).reshape(-1, 2).T
    assert (second == first + 1).all()
    assert (batch["traits"][first] == batch["traits"][second]).all()
    assert (batch["crop"][first] != batch["crop"][second]).any()


def test_a_clouded_copy_teaches_only_what_was_lost():
    batch = samples(0.9)
    clouded = batch["clarity"] < np.float32(0.9)
    assert clouded.any()
    assert np.isnan(batch["traits"][clouded]).all()
    assert np.isfinite(batch["restored"]).all()


def test_a_photograph_below_the_gate_is_no_standard_to_restore_to():
    batch = samples(0.4)
    assert np.isnan(batch["restored"]).all()
    assert np.isfinite(batch["traits"]).any()
