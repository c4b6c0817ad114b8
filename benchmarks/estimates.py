"""Whether `fd` describes the eye and `quality` the photograph, on held-out participants.

Run `python -m benchmarks.estimates LABELS DATA MORE`. DATA is the folder of public data, and MORE
holds `deepdrid`, `hygd`, `ravir` and `wide_field`. LABELS comes from `dart score --add measured`,
on a manifest with the sites `odir5k`, `odir5k_resaved`, and others for cameras that training never
saw.
"""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

import dart
from benchmarks.robustness import icc, out_of_focus, with_fault
from dart.images import faults
from dart.images.crop import crop, uncrop
from dart.images.decode import decode
from dart.images.photograph import Photograph
from dart.measure.masks import visible
from dart.metrics import Z_95
from dart.resources import in_threads
from dart.training.splits import split
from dart.training.traits.altered import erased_pixels
from dart.training.vessels.annotations import read_annotations

Score = Callable[[Any], pd.DataFrame]


def without_thin_vessels(image: np.ndarray) -> np.ndarray:
    """Those under 8 pixels in 1,024, by Telea's inpainting, which training does not use."""
    found = dart.anatomy(image).crop
    thin = erased_pixels(found, found.graph.widths < 8 / 1024) * np.uint8(255)
    thin = cv2.dilate(thin, np.ones((5, 5), np.uint8))
    mask = uncrop(thin, Photograph(image).retina(1024), *image.shape[:2]) > 60
    return cv2.inpaint(image, mask.view(np.uint8), 3, cv2.INPAINT_TELEA)


def narrower(image: np.ndarray, share: float = 0.8) -> np.ndarray:
    left, top, across, down = Photograph(image).retina(224).box(image.shape[1])
    centre, axes = (left + across // 2, top + down // 2), (across, down)
    lit = np.zeros(image.shape[:2], np.uint8)
    cv2.ellipse(lit, centre, [round(share * one / 2) for one in axes], 0, 0, 360, 1, -1)
    return cv2.copyTo(image, lit)


def cataract(image: np.ndarray, rng: np.random.Generator, strength: float) -> np.ndarray:
    """A yellow veil over a light blur."""
    veiled = faults.haze(out_of_focus(image, rng, 0.4 * strength), rng, strength)
    return cv2.transform(veiled, np.diag([1, 1 - 0.1 * strength, 1 - 0.35 * strength]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels")
    parser.add_argument("data", type=Path)
    parser.add_argument("more", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, default=100, help="photographs for each change")
    parser.add_argument("--model", default=())
    options = parser.parse_args()

    def score(images: Any) -> pd.DataFrame:
        return dart.score(list(images), model=options.model).to_pandas()

    labels = pd.read_parquet(options.labels)
    labels = labels[
        ~labels.site.str.startswith("odir") | (labels.participant.map(split) == options.split)
    ]
    every = score(labels.path).assign(
        **{name: labels[name].to_numpy() for name in ("site", "participant", "fd_measured")}
    )
    usual = every[every.site == "odir5k"]
    unit = usual.fd.std()
    print(f"An SD is {unit:.4f}, that of fd over {len(usual):,} photographs of ODIR-5K.")
    _against_measured(every, unit)
    _not_blind(usual, options.data)
    _changes(score, usual[usual.quality >= 0.5].head(options.count), unit)
    _repeats(score, options, unit)
    _grades(score, options, every)
    if options.split == "test":
        _experts(score, options.data)


def _against_measured(every: pd.DataFrame, unit: float) -> None:
    for site, own in every.groupby("site"):
        good = own[(own.quality >= 0.5) & own.fd_measured.notna()]
        errors = good.fd - good.fd_measured
        covered = (errors.abs() <= Z_95 * good.fd_sd).mean()
        print(
            f"{site}, {len(good)} good of {len(own)}: "
            f"R² {r2_score(good.fd_measured, good.fd):.3f}, bias {errors.mean() / unit:+.2f} SD, "
            f"{covered:.1%} covered, r with quality {good.fd.corr(good.quality):.2f}"
        )


def _not_blind(usual: pd.DataFrame, data: Path) -> None:
    eyes = usual.pivot_table("fd", "participant", "eye")
    print(f"Left with right: r {eyes.left.corr(eyes.right):.3f}")
    ages = pd.read_csv(data / "odir5k/participants.csv", dtype={"participant": str})
    known = usual.merge(ages[ages.age >= 10], on="participant").dropna(subset="fd")
    terms = np.column_stack([known.age / 10, known.quality, np.ones(len(known))])
    slope = np.linalg.lstsq(terms, known.fd / usual.fd.std())[0][0]
    print(f"Per decade of age, adjusted for quality: {slope:+.2f} SD")
    seen = usual[usual.disc_x.notna()]
    named = seen.path.str.extract("(left|right)[.]")[0]
    print(f"eye_seen agrees with the name in {(seen.eye_seen == named).mean():.1%} of {len(seen)}")


def _changes(score: Score, good: pd.DataFrame, unit: float) -> None:
    images = [decode(Path(path).read_bytes()) for path in good.path]
    changes = {
        "thin vessels inpainted": lambda image, _: without_thin_vessels(image),
        "a field a fifth narrower": lambda image, _: narrower(image),
        **{
            one.__name__: partial(with_fault, one)
            for one in (faults.defocus, out_of_focus, cataract)
        },
    }
    for name, change in changes.items():
        found = score(in_threads(change, images, range(len(images)))).set_index(good.index)
        moved = (found.fd - good.fd) / unit
        print(
            f"{name}: fd {moved.mean():+.2f} SD (mean size {moved.abs().mean():.2f}), quality "
            f"{(found.quality - good.quality).mean():+.3f}, {(found.status == 'ok').mean():.0%} ok"
        )


def _repeats(score: Score, options: argparse.Namespace, unit: float) -> None:
    if options.split == "test":
        listed = pd.read_csv(options.data / "ridb/manifest.csv")
        found = score(options.data / "ridb" / path for path in listed.path)
        print(f"RIDB: ICC {icc(found.fd.to_numpy(), list(listed.participant)):.3f}")
    paths = sorted((options.more / "hygd").iterdir())
    found = score(paths).assign(person=[path.name.split("_")[0] for path in paths])
    found = found[(found.person.map(split) == options.split) & found.fd.notna()]
    groups = found.sort_values("quality").groupby(["person", "eye_seen"]).fd
    murkier, clearer = np.array([pair for _, own in groups for pair in combinations(own, 2)]).T
    print(
        f"HYGD, {len(murkier)} pairs: r {np.corrcoef(murkier, clearer)[0, 1]:.3f}, "
        f"the murkier {np.mean(murkier - clearer) / unit:+.2f} SD"
    )


def _grades(score: Score, options: argparse.Namespace, every: pd.DataFrame) -> None:
    """An ungradable photograph counts as of quality 0."""
    part = "val" if options.split == "test" else "train"
    clarity = pd.read_csv(options.more / f"deepdrid/{part}.csv")
    if part == "train":
        clarity = clarity[clarity.patient_id.astype(str).map(split) != "train"]
    eyeq = pd.read_csv(options.data / "eyeq/manifest.csv", dtype=str)
    eyeq = eyeq[eyeq.participant.map(split) == options.split]
    sets = {
        "DeepDRiD": (f"{options.more}/deepdrid/{part}/" + clarity.img_path, clarity.Clarity <= 4),
        "EyeQ": (f"{options.data}/eyeq/" + eyeq.path, eyeq.grade == "reject"),
    }
    for name, (paths, is_poor) in sets.items():
        found = score(paths)
        every = pd.concat([every, found])
        refused = (found.status != "ok")[~is_poor.to_numpy()]
        print(
            f"{name}: AUROC {roc_auc_score(is_poor, -found.quality.fillna(0)):.3f} for "
            f"{is_poor.sum()} poor; {refused.sum()} of {len(refused)} usable are ungradable"
        )
    doubtful = every[every.fd_measured.isna() & ~(every.quality > 0.25)]
    is_bare = np.array(in_threads(_has_no_tree, doubtful.path), bool)
    refused = (doubtful.status != "ok").to_numpy()
    print(f"Without a tree: {refused[is_bare].sum()} of {is_bare.sum()} are ungradable")
    print(f"With one: {refused[~is_bare].sum()} of {len(every) - is_bare.sum():,} are")
    for name in ("ravir", "wide_field") if options.split == "test" else ():
        scans = score(sorted((options.more / name).iterdir()))
        print(f"{name}: {(scans.status != 'ok').sum()} of {len(scans)} are ungradable")


def _has_no_tree(path: str) -> bool:
    try:
        return dart.anatomy(path).traits()["fd"] is None
    except ValueError:
        return True


def _experts(score: Score, data: Path) -> None:
    def drawn(one: Any) -> float:
        photograph = one.photograph(1024)
        mask = one.mask("mask", photograph.shape(1024)) * np.uint8(255)
        vessels = crop(mask, photograph.retina(1024), 1024) / 255
        found = dart.Anatomy(vessels, retina=visible(photograph.crop(1024)), diameter=1024)
        return found.traits()["fd"]

    tested = [one for one in read_annotations(str(data / "vessels")) if one.split == "test"]
    both = score(one.path for one in tested)[["fd"]].assign(drawn=in_threads(drawn, tested))
    within = both - both.groupby([one.source for one in tested]).transform("mean")
    print(
        f"With the experts' main trees: r {both.corr().iloc[0, 1]:.3f}, "
        f"and {within.corr().iloc[0, 1]:.3f} within sources"
    )
    marks = pd.read_csv(data / "landmarks/manifest.csv").query(
        "source == 'idrid' and split == 'test'"
    )
    found = score(f"{data}/landmarks/" + marks.path).set_index(marks.index)
    places = [
        {n: one[f"{n}_x"] + 1j * one[f"{n}_y"] for n in ("disc", "fovea")} for one in (marks, found)
    ]
    true, seen = places
    for name in true:
        is_near = abs(seen[name] - true[name]) < 0.1 * abs(true["disc"] - true["fovea"])
        print(f"IDRiD's {name}s within 0.1 disc-fovea distances: {is_near.mean():.1%}")
    sides = np.where(marks.disc_x < marks.fovea_x, "left", "right")
    print(f"IDRiD's sides: {(found.eye_seen == sides).mean():.1%}")


if __name__ == "__main__":
    main()
