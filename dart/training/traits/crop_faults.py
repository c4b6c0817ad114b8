"""Mixtures of faults for a trait model's training crops, and the share of quality they leave."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from dart.images import faults
from dart.images.crop import disc, resize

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
_CLOUDS = (
    (faults.clouding, 0.5, 0.5),
    (faults.clouding, 0.15, 0.5),
    (faults.haze, 0.45, 0.4),
    (faults.defocus, 0.65, 0.95),
    (faults.darkness, 0.12, 0.3),
)
_DIMMERS = (faults.tint, 0.5, 0.05), (faults.uneven_light, 0.3, 0.2), (faults.darkness, 0.7, 0.3)


def with_faults(image: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    faulty, kept = _some_of(_FAULTS, image, rng, mildness=1.5)
    return cv2.copyTo(faulty, _lit(image)), kept


def clouded(image: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Faults of the eye's own optics, which leave the camera's aperture and its noise sharp.

    Blurring a crop darkens its rim. A network then reads the blur from the rim, and misses
    that of real photographs. So the retina is first continued outwards.
    """
    faulty, kept = _some_of(_CLOUDS, widened(image), rng, mildness=1)
    if rng.random() < 0.5:
        faulty = faults.noise(faulty, rng, 0.2 * rng.random() ** 2)
    return cv2.copyTo(faulty, _lit(image)), kept


def dimmed(image: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Less light, or light of another colour, which hides no vessel."""
    return _some_of(_DIMMERS, image, rng, mildness=1)


def widened(image: np.ndarray) -> np.ndarray:
    """With the retina's rim continued outwards."""
    return cv2.remap(image, _nearest_kept(len(image)), None, cv2.INTER_NEAREST)


def saved_at_full_size(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What is left in a crop of JPEG compression at twice its resolution."""
    side = len(image)
    large = cv2.resize(image, (2 * side, 2 * side), interpolation=cv2.INTER_CUBIC)
    top, left = rng.integers(8, size=2).tolist()  # to move the blocks
    moved = cv2.copyMakeBorder(large, top, 0, left, 0, cv2.BORDER_REPLICATE)
    saved = faults.compression(moved, rng, rng.random() ** 2)[top:, left:]
    # Only the difference is taken, since enlarging and shrinking would also blur.
    change = cv2.subtract(resize(saved, side, side), resize(large, side, side), dtype=cv2.CV_16S)
    return cv2.copyTo(cv2.add(image, change, dtype=cv2.CV_8U), disc(side))


def _some_of(
    table: Sequence[tuple[faults.Fault, float, float]],
    image: np.ndarray,
    rng: np.random.Generator,
    mildness: float,
) -> tuple[np.ndarray, float]:
    """Each fault by its chance, at a uniform strength raised to the power `mildness`."""
    kept = 1.0
    for fault, chance, harm in table:
        if rng.random() < chance:
            strength = rng.random() ** mildness
            image, kept = fault(image, rng, strength), kept * (1 - harm * strength)
    return image, kept


def _lit(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) * disc(len(image))


@cache
def _nearest_kept(side: int) -> np.ndarray:
    """Each pixel's own place, or for those outside the disc a place just within its rim."""
    centre, places = (side - 1) / 2, np.dstack(np.meshgrid(range(side), range(side)))
    inwards = 0.48 * side / np.linalg.norm(places - centre, axis=2, keepdims=True)
    moved = np.rint(centre + inwards * (places - centre))
    return np.where(disc(side)[..., None], places, moved).astype(np.int16)
