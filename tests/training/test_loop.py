from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from dart.models.vessel_network import VesselNetwork
from dart.training import loop
from dart.training.checkpoint import Checkpoint
from dart.training.splits import split
from dart.training.traits.recipes import paper_rate
from dart.training.vessels.objective import VesselObjective
from dart.training.vessels.samples import VesselSamples

SAMPLES = VesselSamples(
    np.random.default_rng(0).integers(256, size=(2, 256, 256, 4), dtype=np.uint8), np.ones(2) / 2, 0
)


def plan(path, seed=0):
    torch.manual_seed(seed)
    objective = VesselObjective(VesselNetwork().to(memory_format=torch.channels_last))
    rate = partial(loop.warm_hold_decay, 0.003)
    return loop.Plan(objective, SAMPLES, 6, 2, rate, 0.05, True, Checkpoint(str(path)))


def test_an_interrupted_run_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_PER_CHECKPOINT", 0)
    whole = plan(tmp_path / "whole.safetensors")
    loop.fit_here(whole, "cpu")

    def failing(numbers):
        if numbers[0] == 6:
            raise KeyboardInterrupt
        return SAMPLES(numbers)

    with pytest.raises(KeyboardInterrupt):
        loop.fit_here(replace(plan(tmp_path / "cut.safetensors"), samples=failing), "cpu")
    resumed = plan(tmp_path / "cut.safetensors", seed=1)
    assert resumed.remaining() == range(6, 12)
    loop.fit_here(resumed, "cpu")
    torch.testing.assert_close(resumed.objective.state_dict(), whole.objective.state_dict())


def test_a_patch_is_redrawn_from_its_own_code_alone():
    network, codes = VesselNetwork().eval(), torch.randn(1, 128, 3, 3)
    changed = codes.clone()
    changed[0, :, 1, 2] += 1
    moved = (network.redraw(codes) != network.redraw(changed))[0].nonzero()
    assert (moved.min(0).values.tolist(), moved.max(0).values.tolist()) == ([32, 64], [63, 95])


def test_the_papers_schedule():
    rates = [paper_rate(epoch / 35) for epoch in (0, 5, 14.999, 15.001, 25.001)]
    assert rates == pytest.approx([1e-5, 1e-3, 1e-5, 1e-4, 10**-4.5], rel=0.01)


def test_participants_split_70_10_20():
    parts = [split(str(number)) for number in range(20_000)]
    shares = [parts.count(name) / len(parts) for name in ("train", "validation", "test")]
    assert shares == pytest.approx([0.7, 0.1, 0.2], abs=0.01)


def test_a_damaged_checkpoint_holds_no_work(tmp_path):
    loop.fit_here(finished := plan(path := tmp_path / "c.safetensors"), "cpu")
    assert not finished.remaining()
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    for damaged in data, data[:100]:
        path.write_bytes(damaged)
        assert finished.checkpoint.step() == 0
