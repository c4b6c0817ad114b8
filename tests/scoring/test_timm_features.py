import os
import subprocess

import numpy as np
import pytest
import timm
import torch

import dart
from dart.models import timm_network
from dart.scoring import timm_features
from tests.support import DART


def test_pooled_features_are_the_mean_of_the_flat_ones(photographs, tiny_timm):
    table = dart.score(photographs, add=[f"timm:{tiny_timm}", f"timm:{tiny_timm}:flat"])
    pooled, flat = (table[name].to_pylist() for name in table.column_names[-2:])
    assert table.column_names[-1] == f"timm_{tiny_timm}_flat"
    assert pooled[6] is None
    assert pooled[0] != pooled[1]
    means = np.reshape(flat[0], (len(pooled[0]), -1)).mean(axis=1)
    assert pooled[0] == pytest.approx(means, abs=1e-5)


def test_only_the_green_channel_counts(retina, tiny_timm):
    swapped = retina[..., ::-1]
    table = dart.score([retina, swapped], add=f"timm:{tiny_timm}")
    first, second = np.array(table.columns[-1].to_pylist())
    assert first == pytest.approx(second, abs=0.01 * first.max())


@pytest.mark.parametrize(
    ("name", "reach", "pooled", "flat"),
    [("vgg19", 128 / 255 / 0.224, 512, 131_072), ("inception_v3", 1, 2048, 401_408)],
)
def test_the_papers_baselines_have_its_ranges_and_lengths(monkeypatch, name, reach, pooled, flat):
    with torch.device("meta"):
        body = timm.create_model(name, num_classes=0)
        monkeypatch.setattr(timm_network, "backbone", lambda *_, **__: body)
        lengths = [
            timm_network.TimmNetwork(name, 512, one).eval().length() for one in (False, True)
        ]
    assert lengths == [pooled, flat]
    assert 128 / timm_network.TimmNetwork(name, 512, False).spread[0, 1].item() == pytest.approx(
        reach, rel=0.01
    )


def test_flattening_has_a_limit(photographs, tiny_timm, monkeypatch):
    monkeypatch.setattr(timm_features, "MAX_FLAT_LENGTH", 1000)
    with pytest.raises(ValueError, match="over the limit"):
        dart.score(photographs, add=f"timm:{tiny_timm}:flat")


def test_flat_features_are_too_wide_for_csv(photographs, tiny_timm, cli, tmp_path):
    options = ["--add", f"timm:{tiny_timm}:flat"]
    assert "too many for CSV" in cli("score", photographs, tmp_path / "s.csv", *options, status=2)


def test_an_unknown_model_is_an_error(photographs):
    with pytest.raises(ValueError, match="timm has no model"):
        dart.score(photographs, add="timm:resnet19")


def test_weights_that_cannot_be_had_stop_the_job(photographs, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    arguments = ["score", photographs, tmp_path / "s.csv", "--add", "timm:resnet18.a1_in1k"]
    done = subprocess.run([*DART, *arguments], capture_output=True, text=True, env=offline)
    assert done.returncode == 2
    assert "cannot get pretrained weights" in done.stderr
