"""Crops that allow no number, varied so that neither colour nor softness gives them away."""

import cv2
import numpy as np

from dart.images import faults
from dart.images.crop import around, disc, resize
from dart.metrics import logistic
from dart.training.traits.altered import painted_over
from dart.training.traits.crop_faults import widened

_RETINA_COLOUR = np.array([1.0, 0.55, 0.3])


def fogged(crop: np.ndarray, vessels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A retina whose vessels cannot be seen. The disc may still glow."""
    image, blur = widened(crop), rng.uniform(4.5, 12)
    if rng.random() < 0.6:
        image, blur = painted_over(image, vessels, np.zeros_like(vessels), 5), rng.uniform(2, 6)
    image = faults.haze(cv2.GaussianBlur(image, (0, 0), blur), rng, rng.uniform(0.3, 1.2))
    return cv2.copyTo(faults.noise(image, rng, rng.uniform(0.03, 0.4)), disc(len(crop)))


def scanned(crop: np.ndarray, places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Grey with a dark disc, as in infrared. Autofluorescence also has a dark fovea."""
    side = len(crop)
    grey = faults.grey(widened(crop), rng, rng.random())[..., :1].astype(np.float32)
    usual = np.median(grey)
    grey = np.minimum(grey, 1.3 * usual)
    gaps = [_distances(side, complex(*place)) for place in np.nan_to_num(places, nan=-9)]
    in_disc = logistic((rng.uniform(0.055, 0.08) - gaps[0]) / 0.008)
    in_fovea = np.exp(-((gaps[1] / rng.uniform(0.04, 0.12)) ** 2)) * rng.uniform(0, 0.7)
    light = (1 - rng.uniform(0.7, 0.92) * in_disc) * (1 - in_fovea)
    grey = (grey / (usual + 1)) ** rng.uniform(1, 2) * rng.uniform(70, 160) * light
    grey *= 1 + rng.uniform(0, 0.08) * rng.standard_normal(grey.shape)
    image = grey.clip(4, 255).astype(np.uint8).repeat(3, 2)
    # Narrower than a colour photograph, but never without the disc.
    share = rng.uniform(0.65, 1)
    centre = 0.5 + 0.5j + (1 - share) * (complex(*np.nan_to_num(places[0], nan=0.5)) - 0.5 - 0.5j)
    return cv2.copyTo(around(image, centre, share, side)[0], disc(side))


def wide_field(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The usual field as the middle of a far larger one, mostly in two laser colours."""
    side, share, whole = len(crop), rng.uniform(0.22, 0.42), widened(crop)
    small = resize(whole, inner := round(side * share), inner)
    gap = (side - inner) // 2
    middle = cv2.copyMakeBorder(small, *(gap, side - inner - gap) * 2, cv2.BORDER_REPLICATE)
    beyond = resize(cv2.erode(whole, np.ones((3, 3)))[: side // 3], side, side)
    beyond = cv2.min(np.rot90(beyond, int(rng.integers(4))).copy(), tuple(np.median(small, (0, 1))))
    weight = logistic((0.45 * share - _distances(side, 0.5 + 0.5j)) / 0.02)
    image = (weight * middle + (1 - weight) * beyond).astype(np.uint8)
    if rng.random() < 0.75:
        gains = rng.uniform((0.4, 0.7, 0), (1, 1.3, 0.3))
        image = cv2.transform(image, np.diag(gains))
    for fault in faults.uneven_light, faults.eyelashes, faults.cover:
        image = fault(image, rng, rng.uniform(0, 0.7))
    return cv2.copyTo(image, disc(side))


def other_scanner(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A real wide-field picture, less wide and in other colours. Some scanners give true ones."""
    side, share = len(crop), rng.uniform(0.6, 1)
    image = around(
        crop, 0.5 + 0.5j + (1 - share) * complex(*rng.uniform(-0.3, 0.3, 2)), share, side
    )[0]
    if rng.random() < 0.4:
        colour = _RETINA_COLOUR * rng.uniform(0.8, 1.3, 3)
        image = cv2.transform(image, np.outer(colour, [0.6, 0.8, 0]) * rng.uniform(0.7, 1.4))
    return cv2.copyTo(image, disc(side))


def _distances(side: int, place: complex) -> np.ndarray:
    axis = (np.arange(side) + 0.5) / side
    return np.abs(axis + 1j * axis[:, None] - place)[..., None]


def other_picture(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    side = len(crop)
    if rng.random() < 0.25:
        image = _empty_frame(side, rng)
    else:
        width = round(side * rng.uniform(0.35, 1)) if rng.random() < 0.7 else side
        top, left = rng.integers(side - width + 1, size=2)
        image = resize(crop[top : top + width, left : left + width], side, side)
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
