import json
import shutil

import numpy as np
import pytest
import torch

import dart
from dart.images.photograph import Photograph
from dart.models.folder import SHIPPED, load_kind
from dart.models.networks import restore
from dart.models.runtime import OnnxRuntime
from dart.models.torch_runtime import TorchRuntime

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED / "traits", tmp_path / "model")


@pytest.mark.parametrize("device", DEVICES)
def test_torch_agrees_with_onnx_runtime(retina, device):
    model = load_kind("traits")
    crop = Photograph(retina).crop(224)
    crops = np.stack([dart.degrade(crop, severity, 0) for severity in range(6)])
    found = TorchRuntime(restore(model), device)(crops)["traits"]
    assert found == pytest.approx(OnnxRuntime(model)(crops)["traits"], abs=0.02)  # in SDs


def test_a_damaged_file_is_refused(copy, retina):
    (copy / "model.onnx").write_bytes(b"other")
    with pytest.raises(ValueError, match="damaged"):
        dart.score(retina, model=copy)


def test_a_newer_format_is_refused(copy, retina):
    (copy / "card.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ValueError, match="newer dart"):
        dart.score(retina, model=copy)


def test_two_models_cannot_share_a_column(copy, retina):
    with pytest.raises(ValueError, match="both write"):
        dart.score(retina, model=[copy, copy])
