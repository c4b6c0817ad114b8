"""Training samples for the trait models: a degraded crop, and the clean one's traits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import albumentations as alb
import cv2
import numpy as np

from dart.images import faults
from dart.images.degradation import degrade

Sample = dict[str, np.ndarray]
Augment = Callable[[Sample, np.random.Generator], Sample]


@dataclass(frozen=True)
class TraitSamples:
    """Sample numbers to samples. An epoch shows each image once, in an order of its own."""

    arrays: Sample
    augment: Augment
    seed: int

    def __call__(self, numbers: np.ndarray) -> Sample:
        samples = [self._sample(int(number)) for number in numbers]
        return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}

    def _sample(self, number: int) -> Sample:
        count = len(self.arrays["crop"])
        epoch, place = divmod(number, count)
        row = _order(self.seed, epoch, count)[place]
        clean = {name: values[row] for name, values in self.arrays.items()}
        return self.augment(clean, np.random.default_rng([self.seed, row, epoch]))


@lru_cache(2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def paper_augment(sample: Sample, rng: np.random.Generator) -> Sample:
    geometry = _paper_geometry()
    geometry.set_random_seed(int(rng.integers(2**31)))
    return sample | {"crop": _degraded(geometry(image=sample["crop"])["image"], rng)}


@cache
def _paper_geometry() -> alb.Compose:
    affine = alb.Affine(scale=(0.95, 1.05), rotate=(-10, 10), shear=(-5, 5), p=0.15)
    return alb.Compose([alb.HorizontalFlip(p=0.5), alb.VerticalFlip(p=0.1), affine], strict=True)


def fast_augment(sample: Sample, rng: np.random.Generator) -> Sample:
    """Only turns and mirrors, which leave every trait and the maps exact."""
    transpose, flip = rng.random() < 0.5, int(rng.integers(-1, 3))

    def turn(image: np.ndarray) -> np.ndarray:
        image = cv2.transpose(image) if transpose else image
        return cv2.flip(image, flip) if flip < 2 else image

    image = turn(sample["crop"])
    for fault, chance in _CAMERAS:
        if rng.random() < chance:
            image = fault(image, rng, rng.random())
    return sample | {"crop": _degraded(image, rng), "maps": turn(sample["maps"])}


_CAMERAS = ((faults.resampling, 0.3), (faults.colour_cast, 0.15), (faults.grey, 0.03))


def _degraded(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    severity = int(rng.integers(1, 6)) if rng.random() < 0.75 else 0
    return degrade(image, severity, int(rng.integers(2**31)))
