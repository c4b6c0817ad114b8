import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dart.images.crop import disc
from dart.images.synthetic import draw
from dart.measure.anatomy import Anatomy
from dart.measure.traits import REGISTRY
from dart.tables.identity import Identity
from dart.training.traits import altered, crop_faults
from dart.training.traits.lessons import lessons
from dart.training.traits.samples import FastSamples

PLAIN = np.full((224, 224, 3), 120, np.uint8) * disc(224)[..., None]
LEFT, RIGHT = np.array([[0.2, 0.45], [0.5, 0.5]]), np.array([[0.8, 0.45], [0.5, 0.5]])


class Held:
    def __init__(self, values):
        self.load = lambda: values


def taught(people, places, fd, good):
    """Each picture has a bright spot at its disc. A thinned copy has 1 less of every trait."""
    crops = [PLAIN.copy() for _ in people]
    for crop, ((x, y), _) in zip(crops, np.multiply(places, 224).astype(int), strict=True):
        crop[y - 4 : y + 5, x - 4 : x + 5] = 255
    maps, count = [Held(np.zeros((112, 112, 3), np.uint8))] * len(people), len(REGISTRY)
    cached = {"places": places, "maps": maps, "thinned_maps": maps}
    cached |= {name: list(map(Held, crops)) for name in ("crop", "thinned_crop")}
    cached |= {
        "traits": np.ones((len(people), count)),
        "thinned_traits": np.zeros((len(people), count)),
    }
    traits, quality = np.array(fd, float)[:, None], np.where(good, 0.9, 0.2)
    return lessons(
        cached, list(map(Identity, people)), traits, ["fd"], np.array(good), quality, np.ones(1)
    )


@given(st.integers(0, 2**31))
def test_clouding_leaves_no_dark_rim_to_tell_it_by(seed):
    image, kept = crop_faults.clouded(PLAIN, np.random.default_rng(seed))
    offsets = np.arange(224) - 111.5
    radius, inside = np.hypot(offsets, offsets[:, None]), disc(224) > 0
    rim, beside = image[inside & (radius > 109.3)], image[(radius > 106) & (radius < 107)]
    assert rim.mean() > 0.88 * beside.mean()
    assert not image[~inside].any()
    assert 0 < kept <= 1


def test_a_poor_photograph_learns_from_its_repeats_or_else_its_fellow():
    found = taught(
        "aaaab", [LEFT, LEFT, LEFT, RIGHT, LEFT], [1, 3, -9, -9, -9], [True] * 2 + [False] * 3
    )
    assert [one.traits[0] for one in found[:4]] == [2, 2, 2, 2]
    assert [one.trust for one in found] == [1, 1, 0.7, 0.3, 0]
    assert (found[0].repeats, found[0].thinned.traits[0], found[2].maps) == ((1, 2), 1, None)


def test_pairs_share_what_they_say_and_landmarks_move_with_the_picture():
    found = taught("abc", [LEFT, RIGHT, LEFT], [0, 10, 20], [True] * 3)
    samples = FastSamples(found, {"other": [Held(PLAIN)]}, seed=0)
    batch = samples(np.arange(96))
    gaps = np.diff(batch["traits"][:, 0], prepend=0)
    assert set(gaps[batch["same_traits"]]) == {0}
    assert set(gaps[batch["same_quality"] & ~batch["same_traits"]]) == {-1}
    assert (batch["trust"][batch["gradable"] == 0] == 0).all()
    clean = np.flatnonzero((batch["kept"] == 1) & (batch["gradable"] == 1))
    for crop, places, side in zip(
        *(batch[n][clean] for n in ("crop", "places", "side")), strict=True
    ):
        brightest = np.argwhere(crop.sum(2) > 0.9 * crop.sum(2).max()).mean(0)[::-1] / 224
        assert brightest == pytest.approx(places[0], abs=0.02)
        assert np.isnan(side) or side == np.sign(places[1, 0] - places[0, 0])
    assert (samples(np.arange(17, 20))["crop"] == batch["crop"][17:20]).all()
    assert batch["same_traits"][17]
    assert not samples(np.arange(17, 20))["same_traits"][0]


def test_thinning_takes_the_same_vessels_from_picture_and_anatomy():
    drawn = draw(0, 1, 1024)
    anatomy = Anatomy(drawn.vessels, drawn.arteries, drawn.veins, drawn.disc)
    small = drawn.image[::4, ::4].copy()
    left, picture = altered.thinned(anatomy, drawn.image, small, np.random.default_rng(0))
    gone, stays = (one[::4, ::4] for one in (anatomy.vessels > left.vessels, left.vessels > 0))
    brighter = picture[..., 1].astype(int) - small[..., 1]
    assert left.traits()["fd"] < anatomy.traits()["fd"]
    assert brighter[gone].mean() > 5
    assert abs(brighter[stays].mean()) < 1


def test_a_repeat_may_show_another_field_of_the_eye():
    centred = np.array([[0.5, 0.5], [0.8, 0.55]])
    found = taught("aaa", [LEFT, centred, RIGHT], [1, 3, 5], [True] * 3)
    assert [one.repeats for one in found] == [(1,), (0,), ()]
    assert [one.traits[0] for one in found] == [1, 3, 5]
