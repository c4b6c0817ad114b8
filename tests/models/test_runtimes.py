"""The GPU's code gives the CPU's values. Without a GPU it runs on the CPU device."""

import numpy as np
import pytest
import torch

import dart
from dart.images.crop import resize
from dart.images.photograph import Photograph
from dart.measure.traits import TRAITS
from dart.models.batch_runtime import BatchRuntime
from dart.models.folder import ANATOMY, load_kind
from dart.models.runtime import OnnxRuntime
from dart.resources import in_threads
from dart.scoring.segmenter import Segmenter
from tests.support import column, population_sd

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_batches_of_any_length_from_many_threads_agree_with_onnx_runtime(retina, device):
    model, crop = load_kind("traits"), Photograph(retina).crop(224)
    crops = np.stack([dart.degrade(crop, seed % 6, seed) for seed in range(28)])
    runtime = BatchRuntime(model, device, 4)
    answers = in_threads(runtime, np.split(crops, [1, 3, 6, 10, 15, 21]), threads=7)
    expected = OnnxRuntime(model)(crops)
    for name in "traits", "sd":  # both in SDs
        found = np.concatenate([answer[name] for answer in answers])
        assert found == pytest.approx(expected[name], abs=0.02)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("kind", ANATOMY)
def test_the_anatomy_models_agree_with_onnx_runtime(retina, kind, device):
    model = load_kind(kind)
    view = Segmenter(load_kind("vessels"))(Photograph(retina)).view
    views = resize(view, model.card.input_size, model.card.input_size)[None]
    expected = OnnxRuntime(model)(views)["maps"]
    assert BatchRuntime(model, device, 1)(views)["maps"] == pytest.approx(expected, abs=0.02)


@needs_gpu
def test_scores_on_the_gpu_are_the_cpus(photographs, tiny_timm):
    add = ["measured", "embedding", f"timm:{tiny_timm}"]
    gpu, cpu = (dart.score(photographs, add, device=device)[:6] for device in ("cuda", "cpu"))
    assert gpu["status"] == cpu["status"]
    for trait in TRAITS:
        for name in trait, f"{trait}_measured":
            assert column(gpu, name) == pytest.approx(
                column(cpu, name), abs=0.02 * population_sd(trait)
            )
    for name in cpu.column_names[-2:]:
        assert column(gpu, name) == pytest.approx(column(cpu, name), abs=0.02)
