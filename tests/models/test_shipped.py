"""The weights inside the package, on data that they were not trained on."""

import json

import numpy as np
import pytest

import dart
from benchmarks.embedding import eye_pairs, strangers_further
from dart.metrics import pearson
from dart.models.folder import SHIPPED, load_kind
from dart.training.splits import split
from tests.support import column


def test_they_are_small_and_belong_together():
    assert sum(file.stat().st_size for file in SHIPPED.rglob("*")) < 25_000_000
    assert load_kind("traits").card.teacher == load_kind("vessels").hash


def test_the_segmenter_agrees_with_the_experts(data, cli, tmp_path):
    cli("evaluate", "vessels", data / "vessels", tmp_path)
    figures = json.loads((tmp_path / "metrics.json").read_text())
    for source, least in {"drive": 0.82, "stare": 0.82, "chase_db1": 0.81, "hrf": 0.80}.items():
        assert figures["sources"][source]["dice"] >= least
        assert figures["sources"][source]["patch_dice"] >= 0.75
    assert figures["all"]["traits"]["fd"]["pearson"] >= 0.85


@pytest.fixture(scope="module")
def held_out(data):
    paths = sorted((data / "odir5k/images").iterdir())
    tested = [path for path in paths if split(path.name.split("_")[0]) == "test"]
    return dart.score(tested, add=["measured", "embedding"])


def test_fd_follows_the_measured_fd(held_out):
    assert set(held_out["status"].to_pylist()) == {"ok"}
    assert pearson(column(held_out, "fd"), column(held_out, "fd_measured")) >= 0.90


def test_a_persons_eyes_have_close_embeddings(held_out):
    left, right = eye_pairs(held_out.to_pylist())
    assert left.std(axis=0).min() > 0
    assert strangers_further(left, right) >= 0.85


def test_a_retina_without_vessels_has_no_measured_fd():
    rows, columns = np.ogrid[-1:1:400j, -1:1:400j]
    fog = (np.hypot(rows, columns) < 1)[..., None] * np.uint8([150, 90, 50])
    (row,) = dart.score(fog, add="measured").to_pylist()
    assert row["fd_measured"] is None
    assert "too few vessels" in row["reason"]
