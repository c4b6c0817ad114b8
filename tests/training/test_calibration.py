"""What is fitted on validation participants once training has ended."""

import numpy as np
import pytest
import torch

from dart.images.photograph import Photograph
from dart.models.folder import load_kind
from dart.models.networks import restore
from dart.training.traits.evaluation import straightening


def test_estimates_that_were_drawn_to_the_mean_are_stretched_back():
    labels = np.random.default_rng(0).normal(size=200)
    estimates = np.stack([0.8 * labels + 0.4] * 6)
    labels[::7] = np.nan
    assert straightening(estimates, labels) == pytest.approx((1.25, -0.5))
    assert straightening(estimates[:, :10], labels[:10]) == (1, 0)
    assert straightening(estimates / 10, labels)[0] == 1.5


@torch.no_grad()
def test_a_stretch_moves_every_trait_and_nothing_else(retina):
    network, crop = restore(load_kind("traits")), torch.tensor(Photograph(retina).crop(224))[None]
    before = network(crop)
    slopes = torch.linspace(0.7, 1.4, before["traits"].shape[1])
    network.stretch(slopes, 1 - slopes)
    after = network(crop)
    torch.testing.assert_close(after.pop("traits"), before.pop("traits") * slopes + 1 - slopes)
    torch.testing.assert_close(after, before)
