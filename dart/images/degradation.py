"""The five degradation levels of Engelmann et al. (2022), Table 1."""

from typing import NamedTuple

import cv2
import numpy as np

from dart.errors import InputError
from dart.images.pixels import as_rgb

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
    level, rng = _LEVELS[severity], np.random.default_rng(seed)
    image = cv2.LUT(image, _tone_curve(level, rng))
    if rng.random() < 0.2 * severity:
        _obstruct(image, level, rng)
    image = cv2.filter2D(image, -1, _blur_kernel(level, rng))
    noise = np.empty(image.shape, np.float32)
    cv2.setRNGSeed(int(rng.integers(2**31)))  # of this thread; NumPy takes five times as long
    cv2.randn(noise.reshape(len(noise), -1), 0, 1)  # type: ignore[call-overload]
    return cv2.addWeighted(image, 1, noise, rng.uniform(*level.variance) ** 0.5, 0, dtype=cv2.CV_8U)


def _tone_curve(level: _Level, rng: np.random.Generator) -> np.ndarray:
    """Contrast, brightness as a share of white, and gamma."""
    contrast, brightness, gamma = rng.uniform(-level.lighting, level.lighting, 3)
    lit = np.clip(np.linspace(0, 1, 256) * (1 + contrast) + brightness, 0, 1)
    return np.rint(255 * lit ** (1 + gamma)).astype(np.uint8)


def _obstruct(image: np.ndarray, level: _Level, rng: np.random.Generator) -> None:
    """Black out many small holes, one large square, or the top or bottom."""
    kind = rng.random()
    if kind >= 0.95:
        image[:: rng.choice((1, -1))][: round(len(image) * rng.uniform(0.1, level.chop))] = 0
        return
    sides = np.full((1, 2), level.square)
    if kind < 0.85:
        count = rng.integers(2, level.most_holes + 1)
        sides = rng.integers((1, 5), (level.hole_height + 1, level.hole_width + 1), (count, 2))
    sides = sides * image.shape[:2] // _PAPER_SIZE
    corners = rng.integers(0, image.shape[:2] - sides + 1)
    for (top, left), (height, width) in zip(corners.tolist(), sides.tolist(), strict=True):
        image[top : top + height, left : left + width] = 0


def _blur_kernel(level: _Level, rng: np.random.Generator) -> np.ndarray:
    """A turned, anisotropic, generalised Gaussian with uneven weights (Wang et al., 2021)."""
    reach = rng.integers(1, level.kernel // 2 + 1)
    steps = np.arange(-reach, reach + 1)
    places = (steps + 1j * steps[:, None]) * np.exp(1j * np.pi * rng.random())
    long, short = rng.uniform(0.2, level.sigma, 2)
    shape = rng.uniform(0.5, 1) if rng.random() < 0.5 else rng.uniform(1, 8)
    distance = (places.real / long) ** 2 + (places.imag / short) ** 2
    kernel = np.exp(-0.5 * distance**shape) * rng.uniform(0.9, 1.1, places.shape)
    # Weights too small to move a pixel are dropped, since they take as long as the others.
    kernel[kernel < 1e-5] = 0
    empty = min(kernel.any(0).argmax(), kernel.any(1).argmax())
    kernel = kernel[empty : len(kernel) - empty, empty : len(kernel) - empty]
    return (kernel / kernel.sum()).astype(np.float32)
