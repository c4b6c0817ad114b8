"""Crops that show no retina, varied so that neither colour nor softness gives them away."""

import cv2
import numpy as np

from dart.images.crop import disc, resize

_RETINA_COLOUR = np.array([1.0, 0.55, 0.3])


def other_picture(crops: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    side = crops.shape[1]
    if rng.random() < 0.25:
        image = _empty_frame(side, rng)
    else:
        width = round(side * rng.uniform(0.35, 1)) if rng.random() < 0.7 else side
        top, left = rng.integers(side - width + 1, size=2)
        image = resize(rng.choice(crops)[top : top + width, left : left + width], side, side)
    dyed = rng.random()
    if dyed < 0.4:
        colour = _RETINA_COLOUR * rng.uniform(0.7, 1.3, 3) if dyed < 0.2 else np.ones(3)
        image = cv2.transform(image, np.outer(colour, np.ones(3) / 3))
    if rng.random() < 0.2:  # mostly dark, as scans are
        image = cv2.LUT(image, (255 * np.linspace(0, 1, 256) ** rng.uniform(1.5, 4)).astype("u1"))
    return cv2.copyTo(image, disc(side))


def _empty_frame(side: int, rng: np.random.Generator) -> np.ndarray:
    """A flat colour, perhaps with a slope or bands, under noise of any grain and strength."""
    frame = np.zeros((side, side, 3), np.float32) + rng.random(3, np.float32) * rng.uniform(0, 255)
    if rng.random() < 0.4:
        bands = rng.uniform(0.2, 1.5, (rng.choice([2, 2, 8, 30]), rng.integers(1, 4)))
        frame *= cv2.resize(bands.astype(np.float32), (side, side))[..., None]
    grains = round(side / np.exp(rng.uniform(0, 2.5))) if rng.random() < 0.5 else side
    noise = rng.standard_normal((grains, grains, rng.choice([1, 3])), np.float32)
    frame += np.atleast_3d(cv2.resize(noise, (side, side))) * np.float32(
        np.exp(rng.uniform(-2, 4.3))
    )
    return frame.clip(0, 255).astype(np.uint8)
