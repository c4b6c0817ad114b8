"""Training patches for the segmenter, as other cameras and sicker eyes would have shown them."""

from dataclasses import dataclass

import cv2
import numpy as np

from dart.images import faults

SIDE = 192
# Crops are kept this much larger than the model's input, so rotation does not soften them.
HEADROOM = 1.25


@dataclass(frozen=True)
class VesselSamples:
    """Sample numbers to patches. `crops` are RGB with the mask as a fourth channel."""

    crops: np.ndarray
    weights: np.ndarray
    seed: int

    def __call__(self, numbers: np.ndarray) -> dict[str, np.ndarray]:
        images, masks = zip(*(self._sample(int(number)) for number in numbers), strict=True)
        return {"image": np.stack(images), "mask": np.stack(masks)}

    def _sample(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([self.seed, number])
        patch = _cut(self.crops[rng.choice(len(self.crops), p=self.weights)], rng)
        image = cv2.cvtColor(patch, cv2.COLOR_RGBA2RGB)
        lit = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        for fault, chance in _FAULTS:
            if rng.random() < chance:
                image = fault(image, rng, rng.random())
        return cv2.copyTo(image, lit), patch[..., 3]


_FAULTS = (
    (faults.lesions, 0.15),
    (faults.colour_cast, 0.6),
    (faults.grey, 0.05),
    (faults.uneven_light, 0.2),
    (faults.haze, 0.15),
    (faults.defocus, 0.12),
    (faults.low_resolution, 0.15),
    (faults.noise, 0.2),
    (faults.compression, 0.15),
)


def _cut(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A patch at a random place in the retina, turned, mirrored and scaled."""
    size = len(crop)
    place = 0.47 * size * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
    step = HEADROOM * np.exp(rng.normal(0, 0.1) + 2j * np.pi * rng.random())
    axes = np.array([[step.real, -step.imag], [step.imag, step.real]]) * [rng.choice([-1, 1]), 1]
    origin = np.array([place.real, place.imag]) + size / 2 - axes @ [SIDE / 2, SIDE / 2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(crop, np.column_stack([axes, origin]), (SIDE, SIDE), flags=flags)
