"""The weights inside the package, on data that they were not trained on."""

import json
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dart
from benchmarks.anatomy import ranks
from benchmarks.embedding import eye_pairs, strangers_further
from benchmarks.estimates import cataract, without_thin_vessels
from benchmarks.robustness import out_of_focus, with_fault
from dart.images.decode import decode
from dart.models.folder import ANATOMY, SHIPPED, load_kind
from dart.training.splits import split
from tests.support import column, population_sd


def test_they_are_small_and_belong_together():
    assert sum(file.stat().st_size for file in SHIPPED.rglob("*")) < 25_000_000
    vessels = load_kind("vessels")
    assert load_kind("traits").card.teacher == vessels.hash
    for kind in ANATOMY:
        assert load_kind(kind).card.teacher in (vessels.hash, vessels.card.started_from)


def test_the_segmenter_agrees_with_the_experts(data, cli, tmp_path):
    cli("evaluate", "vessels", data / "vessels", tmp_path)
    figures = json.loads((tmp_path / "metrics.json").read_text())
    for source, least in {"drive": 0.815, "stare": 0.82, "chase_db1": 0.8, "hrf": 0.79}.items():
        assert figures["sources"][source]["dice"] >= least
        assert figures["sources"][source]["patch_dice"] >= 0.75
    assert figures["all"]["traits"]["fd_all"]["pearson"] >= 0.85
    assert figures["sources"]["hrf"]["traits"]["fd"]["pearson"] >= 0.7
    for source, least in {"drive": (0.82, 0.85, 0.93), "hrf": (0.75, 0.785, 0.96)}.items():
        own = figures["sources"][source]
        assert (np.array([own["artery_dice"], own["vein_dice"], own["lines_right"]]) >= least).all()
    assert figures["all"]["traits"]["artery_tortuosity"]["pearson"] >= 0.9


def test_the_landmarks_agree_with_the_experts(data, cli, tmp_path):
    """On every marked fovea, since one miss in a few would decide, and a fourth of the rest."""
    listed = pd.read_csv(data / "landmarks/manifest.csv").query("split == 'test'")
    listed = listed[(np.arange(len(listed)) % 4 == 0) | listed.fovea_x.notna()].copy()
    for name in "path", "disc", "disc2", "cup":
        listed[name] = f"{data}/landmarks/" + listed[name]
    listed.to_csv(tmp_path / "manifest.csv")
    cli("evaluate", "vessels", tmp_path, tmp_path / "out")
    figures = json.loads((tmp_path / "out/metrics.json").read_text())["all"]
    assert figures["disc_dice"] >= 0.93
    assert min(figures["cup_dice"], figures["fovea_found"]) >= 0.85


def test_widths_hold_in_a_smaller_file(data):
    sharp = [
        decode(path.read_bytes()) for path in sorted((data / "vessels/hrf/images").iterdir())[::9]
    ]
    small = [cv2.resize(one, None, fx=0.16, fy=0.16, interpolation=cv2.INTER_AREA) for one in sharp]
    before, after = (
        column(dart.score(one, "measured"), "calibre_measured") for one in (sharp, small)
    )
    assert np.mean(after / before) == pytest.approx(1, abs=0.02)


def test_tortuosity_follows_the_clinicians_ranks(data):
    assert min(ranks(data / "tortuosity.csv").values()) >= 0.8


@pytest.fixture(scope="module")
def held_out(data):
    paths = sorted((data / "odir5k/images").iterdir())
    tested = [path for path in paths if split(path.name.split("_")[0]) == "test"]
    return dart.score(tested[:240], add=["measured", "embedding"]).to_pandas()


@pytest.fixture(scope="module")
def good(held_out):
    return held_out[held_out.quality >= 0.5]


def test_on_good_photographs_fd_follows_the_measured_fd(held_out, good):
    assert len(good) > 0.7 * len(held_out)
    assert good.fd.corr(good.fd_measured) >= 0.9
    assert np.mean(abs(good.fd - good.fd_measured) <= 1.96 * good.fd_sd) >= 0.92


def test_the_side_is_seen(held_out):
    seen = held_out[held_out.disc_x.notna()]
    assert (seen.eye_seen == seen.eye).mean() >= 0.98


def test_on_poor_photographs_fd_stays_nearer_the_fellow_eye(held_out):
    """There the measured value is itself wrong, so the clearer fellow eye is the reference."""
    pairs = held_out.dropna(subset="fd_measured").merge(held_out, on="participant")
    pairs = pairs[(pairs.quality_x < 0.6) & (pairs.quality_y > pairs.quality_x + 0.15)]
    estimated, measured = (
        abs(pairs[one] - pairs.fd_measured_y).mean() for one in ("fd_x", "fd_measured_x")
    )
    assert estimated < measured


def changed(rows, change):
    images = [decode(Path(path).read_bytes()) for path in rows.path]
    return (
        dart.score(list(map(change, images, range(len(images)), strict=True)))
        .to_pandas()
        .set_index(rows.index)
    )


@pytest.mark.parametrize("fault", [out_of_focus, cataract])
def test_a_murky_photograph_loses_quality_and_keeps_its_fd(held_out, good, fault):
    found = changed(good[:100], partial(with_fault, fault))
    assert (found.status == "ok").mean() >= 0.95
    assert abs((found.fd - good.fd).mean()) < 0.25 * held_out.fd.std()
    assert (found.quality - good.quality).mean() < -0.1


def test_a_sharp_photograph_of_few_vessels_keeps_its_quality_and_loses_fd(held_out, good):
    found = changed(good[:12], lambda image, _: without_thin_vessels(image))
    assert (found.status == "ok").all()
    assert (found.fd - good.fd).mean() < -held_out.fd.std()
    assert abs((found.quality - good.quality).mean()) < 0.08


def test_no_number_is_given_where_nothing_can_be_measured(data, retina):
    cases = data.parent / "cases/geometry"
    red_free, close_up = retina[..., 1], retina[440:840, 60:460]
    images = [cases / "orig.jpg", cases / "squash.jpg", red_free, cases / "two_eyes.jpg", close_up]
    found = dart.score([*images, data / "odir5k/images/0_left.jpg"]).to_pandas()
    assert found.status.tolist() == ["ok"] * 3 + ["ungradable"] * 3
    for reason, words in zip(
        found.reason[3:], ("two eyes", "only the disc", "no vessels"), strict=True
    ):
        assert words in reason
    assert found.fd[1] == pytest.approx(found.fd[0], abs=0.25 * population_sd("fd"))


def test_most_good_photographs_have_an_avr(good):
    assert good.avr_measured.notna().mean() >= 0.85
    assert 0.6 < good.avr_measured.median() < 0.8


def test_a_persons_eyes_have_close_embeddings(held_out):
    left, right = eye_pairs(pa.Table.from_pandas(held_out[held_out.status == "ok"]))
    assert left.std(axis=0).min() > 0
    assert strangers_further(left, right) >= 0.85


def test_a_retina_too_blurred_to_show_vessels_gets_no_number(retina):
    small = cv2.resize(retina, (400, 400), interpolation=cv2.INTER_AREA)
    fog = cv2.copyTo(cv2.GaussianBlur(small, (0, 0), 9), small[..., 0] // 16)
    (row,) = dart.score(fog, add="measured").to_pylist()
    assert (row["status"], row["reason"], row["fd"]) == (
        "ungradable",
        "no vessels can be seen",
        None,
    )


def test_sharp_photographs_of_cameras_without_grades_are_good(data):
    listed = pd.read_csv(data / "vessels/manifest.csv").query("split == 'test' and source == 'hrf'")
    found = dart.score(list(f"{data}/vessels/" + listed.path))
    assert np.median(column(found, "quality")) >= 0.5
