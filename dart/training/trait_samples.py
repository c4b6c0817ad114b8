"""Training samples for the trait models: a degraded crop, and the clean one's traits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from dart.images import faults
from dart.images.crop import disc, resize
from dart.images.degradation import degrade
from dart.training.other_pictures import other_picture

Sample = dict[str, np.ndarray]
Augment = Callable[[Sample, np.random.Generator], Sample]

_CLEAN, _REALISTIC = 0.17, 0.33  # the rest get the paper's degradations
_STAND_INS = 0.08  # of the samples are poor photographs, and as many are other pictures
_CAMERAS = ((faults.resampling, 0.3), (faults.colour_cast, 0.25), (faults.grey, 0.06))
_SAVED_AGAIN = 0.35  # of the samples without the paper's noise, which would hide the difference
# In the order in which light meets them: the fault, its chance, and the share of a
# photograph's quality that it takes at full strength.
_FAULTS = (
    (faults.haze, 0.25, 0.8),
    (faults.uneven_light, 0.15, 0.3),
    (faults.eyelashes, 0.1, 0.5),
    (faults.cover, 0.15, 0.8),
    (faults.defocus, 0.4, 1.0),
    (faults.low_resolution, 0.15, 0.8),
    (faults.tint, 0.12, 0.2),
    (faults.darkness, 0.15, 0.6),
    (faults.noise, 0.12, 0.6),
    (faults.compression, 0.05, 0.7),
)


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
    image = sample["crop"]
    for axis, chance in (1, 0.5), (0, 0.1):
        image = cv2.flip(image, axis) if rng.random() < chance else image
    if rng.random() < 0.15:
        shear = np.tan(np.radians(rng.uniform(-5, 5)))
        image = _turned(image, rng.uniform(-10, 10), rng.uniform(0.95, 1.05), shear)
    severity = int(rng.integers(1, 6)) if rng.random() < 0.75 else 0
    return sample | {"crop": degrade(image, severity, int(rng.integers(2**31)))}


def fast_augment(sample: Sample, rng: np.random.Generator) -> Sample:
    """Another camera and orientation, then no fault, realistic ones, or the paper's."""
    kind = rng.random()
    transpose, flip = rng.random() < 0.5, int(rng.integers(-1, 3))
    # Turning softens a picture a little, so clean samples keep to the pixel grid.
    degrees = rng.uniform(-45, 45) if kind > _CLEAN and rng.random() < 0.6 else 0

    def oriented(image: np.ndarray) -> np.ndarray:
        image = cv2.transpose(image) if transpose else image
        image = cv2.flip(image, flip) if flip < 2 else image
        return _turned(image, degrees) if degrees else image

    image, kept = oriented(sample["crop"]), 1.0
    for fault, chance in _CAMERAS:
        image = fault(image, rng, rng.random()) if rng.random() < chance else image
    if kind > _CLEAN + _REALISTIC:
        severity = int(rng.integers(1, 6))
        image, kept = degrade(image, severity, int(rng.integers(2**31))), 1 - 0.18 * severity
    elif kind > _CLEAN:
        image, kept = _with_faults(image, rng)
    if kind <= _CLEAN + _REALISTIC and rng.random() < _SAVED_AGAIN:
        image = _saved_at_full_size(image, rng)
    changed = {"crop": image, "maps": oriented(sample["maps"])}
    if "verdicts" in sample:
        changed["verdicts"] = sample["verdicts"] * np.array([kept, 1], np.float32)
    return sample | changed


@dataclass(frozen=True)
class JudgingAugment:
    """`fast_augment`, with some samples given over to poor photographs and to other pictures."""

    poor_crops: np.ndarray
    poor_verdicts: np.ndarray
    others: np.ndarray

    def __call__(self, sample: Sample, rng: np.random.Generator) -> Sample:
        draw, unknown = rng.random(), {"traits": np.full_like(sample["traits"], np.nan)}
        if draw < _STAND_INS:
            unknown |= {"crop": other_picture(self.others, rng), "verdicts": 0 * sample["verdicts"]}
        elif draw < 2 * _STAND_INS and len(self.poor_crops):
            row = rng.integers(len(self.poor_crops))
            unknown |= {"crop": self.poor_crops[row], "verdicts": self.poor_verdicts[row]}
        return fast_augment(sample | unknown if "crop" in unknown else sample, rng)


def _with_faults(image: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The faulty crop, and the share of its quality that is left."""
    lit, kept = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) * disc(len(image)), 1.0
    for fault, chance, harm in _FAULTS:
        if rng.random() < chance:
            strength = rng.random() ** 1.5
            image, kept = fault(image, rng, strength), kept * (1 - harm * strength)
    return cv2.copyTo(image, lit), kept


def _saved_at_full_size(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What is left in a crop of JPEG compression at twice its resolution."""
    side = len(image)
    large = cv2.resize(image, (2 * side, 2 * side), interpolation=cv2.INTER_CUBIC)
    top, left = rng.integers(8, size=2).tolist()  # to move the blocks
    moved = cv2.copyMakeBorder(large, top, 0, left, 0, cv2.BORDER_REPLICATE)
    saved = faults.compression(moved, rng, rng.random() ** 2)[top:, left:]
    # Only the difference is taken, since enlarging and shrinking would also blur.
    change = cv2.subtract(resize(saved, side, side), resize(large, side, side), dtype=cv2.CV_16S)
    return cv2.copyTo(cv2.add(image, change, dtype=cv2.CV_8U), disc(side))


def _turned(image: np.ndarray, degrees: float, scale: float = 1, shear: float = 0) -> np.ndarray:
    side, centre = len(image), (len(image) - 1) / 2
    slant = np.array([[1, shear, -shear * centre], [0, 1, 0], [0, 0, 1]])
    matrix = cv2.getRotationMatrix2D((centre, centre), degrees, scale) @ slant
    method = cv2.INTER_CUBIC if image.shape[2] == 3 else cv2.INTER_LINEAR
    return cv2.warpAffine(image, matrix, (side, side), flags=method)
