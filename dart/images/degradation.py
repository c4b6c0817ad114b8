"""The five degradation levels of Engelmann et al. (2022), Table 1."""

import threading
from typing import NamedTuple

import albumentations as alb
import cv2
import numpy as np

from dart.errors import InputError
from dart.images.decode import as_rgb

_PAPER_SIZE = 224


class _Level(NamedTuple):
    lighting: float
    most_holes: int
    hole_height: int
    hole_width: int
    square: int
    chop: float
    kernel: int
    sigma: float
    variance: tuple[int, int]


_LEVELS = {
    1: _Level(0.05, 20, 3, 8, 25, 0.15, 5, 0.5, (1, 10)),
    2: _Level(0.10, 24, 5, 12, 50, 0.25, 7, 0.7, (5, 10)),
    3: _Level(0.15, 28, 5, 16, 75, 0.35, 9, 0.8, (5, 20)),
    4: _Level(0.20, 32, 3, 20, 100, 0.45, 11, 0.9, (5, 25)),
    5: _Level(0.25, 40, 3, 24, 125, 0.50, 13, 1.0, (5, 30)),
}
SEVERITIES = (0, *_LEVELS)
# A pipeline holds its own random state, so threads cannot share one.
_pipelines = threading.local()


def degrade(image: np.ndarray, severity: int, seed: int = 0) -> np.ndarray:
    """A degraded RGB copy: poor lighting, an obstruction, blur and noise.

    Severity runs from 0 (unchanged) to 5. The paper degrades 224-pixel crops; obstructions
    scale with other sizes, while blur and noise stay in pixels.
    """
    if severity not in SEVERITIES:
        raise InputError(f"severity is a whole number from 0 to 5, not {severity!r}")
    image = as_rgb(image)
    if severity == 0:
        return image.copy()
    built = vars(_pipelines)
    if str(severity) not in built:
        built[str(severity)] = _pipeline(severity)
    pipeline = built[str(severity)]
    pipeline.set_random_seed(int(seed))
    return pipeline(image=image)["image"]


def _pipeline(severity: int) -> alb.Compose:
    level = _LEVELS[severity]
    square = level.square / _PAPER_SIZE
    holes = alb.CoarseDropout(
        num_holes_range=(2, level.most_holes),
        hole_height_range=(1.001 / _PAPER_SIZE, (level.hole_height + 0.999) / _PAPER_SIZE),
        hole_width_range=(5.001 / _PAPER_SIZE, (level.hole_width + 0.999) / _PAPER_SIZE),
        p=0.85,
    )
    block = alb.CoarseDropout((1, 1), (square, square), (square, square), p=0.10)
    return alb.Compose(
        [
            alb.RandomBrightnessContrast(level.lighting, level.lighting, p=1),
            alb.RandomGamma((100 - 100 * level.lighting, 100 + 100 * level.lighting), p=1),
            alb.OneOf([holes, block, _Chop(level.chop, p=0.05)], p=0.2 * severity),
            alb.AdvancedBlur((3, level.kernel), (0.2, level.sigma), (0.2, level.sigma), p=1),
            _Noise(level.variance),
        ],
        strict=True,
    )


class _Chop(alb.ImageOnlyTransform):
    """Black out the top or the bottom, as when only part of the retina is lit."""

    def __init__(self, most: float, p: float) -> None:
        super().__init__(p=p)
        self.most = most

    def apply(self, img: np.ndarray, **params: object) -> np.ndarray:
        rows = round(len(img) * self.py_random.uniform(0.1, self.most))
        chopped = img.copy()
        chopped[:: self.py_random.choice((1, -1))][:rows] = 0
        return chopped


class _Noise(alb.ImageOnlyTransform):
    """albumentations' GaussNoise rounds towards zero, which loses a quarter of the variance."""

    def __init__(self, variance: tuple[int, int]) -> None:
        super().__init__(p=1)
        self.variance = variance

    def apply(self, img: np.ndarray, **params: object) -> np.ndarray:
        noise = self.random_generator.standard_normal(img.shape, np.float32)
        sd = self.py_random.uniform(*self.variance) ** 0.5
        return cv2.addWeighted(img, 1, noise, sd, 0, dtype=cv2.CV_8U)
