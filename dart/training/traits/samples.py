"""Training samples for the trait models: a degraded crop, and the clean one's traits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from dart.images import faults
from dart.images.degradation import degrade
from dart.training.traits import crop_faults
from dart.training.traits.other_pictures import other_picture

Sample = dict[str, np.ndarray]
Augment = Callable[[Sample, np.random.Generator], Sample]

_TWINS_EVERY = 10  # samples, of which the first two show one photograph, clearly
_KINDS = {"paper": 0.56, "faults": 0.2, "clouded": 0.24}  # of the other samples
_STAND_INS = 0.05  # of the samples are poor photographs, and as many are other pictures
_CAMERAS = ((faults.resampling, 0.3), (faults.colour_cast, 0.25), (faults.grey, 0.06))
_TINTED = 0.35  # of the twins, so that colour comes to make no difference
_SAVED_AGAIN = 0.35  # of the samples without the paper's noise, which would hide the difference


@dataclass(frozen=True)
class TraitSamples:
    """Sample numbers to samples. An epoch takes the images in an order of its own."""

    arrays: Sample
    augment: Augment
    seed: int
    twins: bool = False  # whether some neighbours show the same image, named in their "twin"

    def __call__(self, numbers: np.ndarray) -> Sample:
        samples = [self._sample(int(number)) for number in numbers]
        return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}

    def _sample(self, number: int) -> Sample:
        count, turn = len(self.arrays["crop"]), number % _TWINS_EVERY
        is_twin = self.twins and turn < 2
        epoch, place = divmod(number - turn if is_twin else number, count)
        row = _order(self.seed, epoch, count)[place]
        clean = {name: values[row] for name, values in self.arrays.items()}
        if self.twins:
            clean["twin"] = np.array(row if is_twin else -1)
        return self.augment(clean, np.random.default_rng([self.seed, number]))


@lru_cache(2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def paper_augment(sample: Sample, rng: np.random.Generator) -> Sample:
    image = sample["crop"]
    for axis, chance in (1, 0.5), (0, 0.1):
        image = cv2.flip(image, axis) if rng.random() < chance else image
    if rng.random() < 0.15:
        shear = np.tan(np.radians(rng.uniform(-5, 5)))
        image = _turned(image, rng.uniform(-10, 10), rng.uniform(0.95, 1.05), shear)
    severity = int(rng.integers(1, 6)) if rng.random() < 0.75 else 0
    return sample | {"crop": degrade(image, severity, int(rng.integers(2**31)))}


def fast_augment(sample: Sample, rng: np.random.Generator) -> Sample:
    """Another camera and orientation, then no fault, realistic ones, or the paper's.

    "traits" become what the picture shows, which under clouding is unknown, and "restored"
    what a good photograph would, which only a good one tells.
    """
    kind = "clean" if sample["twin"] >= 0 else rng.choice(list(_KINDS), p=list(_KINDS.values()))
    transpose, flip = rng.random() < 0.5, int(rng.integers(-1, 3))
    # Turning softens a picture and its rim, which would give away that it has been altered.
    degrees = rng.uniform(-45, 45) if kind in ("paper", "faults") and rng.random() < 0.6 else 0

    def oriented(image: np.ndarray) -> np.ndarray:
        image = cv2.transpose(image) if transpose else image
        image = cv2.flip(image, flip) if flip < 2 else image
        return _turned(image, degrees) if degrees else image

    image, kept = oriented(sample["crop"]), 1.0
    traits, clarity = sample["traits"], sample["clarity"]
    unknown = np.full_like(traits, np.nan)
    changed = {"maps": oriented(sample["maps"]), "restored": traits if clarity >= 0.5 else unknown}
    for fault, chance in _CAMERAS:
        image = fault(image, rng, rng.random()) if rng.random() < chance else image
    if kind == "paper":
        severity = int(rng.integers(1, 6))
        image, kept = degrade(image, severity, int(rng.integers(2**31))), 1 - 0.18 * severity
    elif kind == "faults":
        image, kept = crop_faults.with_faults(image, rng)
    elif kind == "clouded":
        image, kept = crop_faults.clouded(image, rng)
        changed |= {"traits": unknown, "clarity": clarity * kept}
    elif rng.random() < _TINTED:
        image = faults.tint(image, rng, rng.random())
    if kind != "paper" and rng.random() < _SAVED_AGAIN:
        image = crop_faults.saved_at_full_size(image, rng)
    if "retina" in sample:
        changed["verdicts"] = np.array([clarity * kept, sample["retina"]], np.float32)
    return sample | changed | {"crop": image}


@dataclass(frozen=True)
class JudgingAugment:
    """`fast_augment`, with some samples given over to poor photographs and to other pictures."""

    poor_crops: np.ndarray
    poor_quality: np.ndarray
    others: np.ndarray

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        draw, unknown = rng.random(), np.full_like(sample["traits"], np.nan)
        sample = sample | {"retina": np.array(draw >= _STAND_INS)}
        if draw < _STAND_INS:
            picture = other_picture(self.others, rng)
            sample |= {"crop": picture, "clarity": 0 * sample["clarity"], "traits": unknown}
        elif draw < 2 * _STAND_INS and len(self.poor_crops):
            row = rng.integers(len(self.poor_crops))
            picture, quality = self.poor_crops[row], self.poor_quality[row]
            sample |= {"crop": picture, "clarity": quality, "traits": unknown}
        return fast_augment(sample, rng)


def _turned(image: np.ndarray, degrees: float, scale: float = 1, shear: float = 0) -> np.ndarray:
    side, centre = len(image), (len(image) - 1) / 2
    slant = np.array([[1, shear, -shear * centre], [0, 1, 0], [0, 0, 1]])
    matrix = cv2.getRotationMatrix2D((centre, centre), degrees, scale) @ slant
    method = cv2.INTER_CUBIC if image.shape[2] == 3 else cv2.INTER_LINEAR
    return cv2.warpAffine(image, matrix, (side, side), flags=method)
