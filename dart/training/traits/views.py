"""One sample of the fast recipe: a lesson's crop and answers, moved and given a fault."""

import cv2
import numpy as np

from dart.images import faults
from dart.images.crop import disc, resize
from dart.images.degradation import degrade
from dart.models.trait_shapes import CAUSES, MAP_SIZE, MAPS, SIZE
from dart.training import augmentations
from dart.training.traits import crop_faults
from dart.training.traits.lessons import Lesson

Sample = dict[str, np.ndarray]
_TINTED = 0.3  # of the samples without a fault, so that colour comes to make no difference
_SAVED_AGAIN = 0.3  # of the samples without the paper's noise, which would hide the difference
_FAINTEST = 0.5  # grey levels by which vessels must be darker to count as seen


def verdict(gradable: float, cause: str = "no_vessels") -> Sample:
    return {"gradable": np.array(gradable, np.float32), "cause": np.array([*CAUSES].index(cause))}


class Views:
    """A lesson as another camera, at another angle and with some fault, would have shown it."""

    def __init__(self) -> None:
        self._camera, self._mirrored = augmentations.other_camera(), augmentations.mirrored()
        self._turned = augmentations.mirrored(augmentations.turned(30))
        self._narrowed = augmentations.mirrored(augmentations.turned(10, (1.1, 1.35), 0.045))

    def of(
        self,
        lesson: Lesson,
        fault: str,
        rng: np.random.Generator,
        narrowed: bool = False,
        crop: np.ndarray | None = None,
    ) -> Sample:
        # Turning softens a picture and its rim, which would give away that it has been altered.
        moves = (
            self._turned if fault in ("paper", "mixed") and rng.random() < 0.6 else self._mirrored
        )
        maps = np.zeros((MAP_SIZE, MAP_SIZE, MAPS + 1), np.uint8)
        maps = maps if lesson.maps is None else lesson.maps.load()
        # The last two points show where the way from disc to fovea has gone.
        points = np.vstack([np.nan_to_num(lesson.places), (0.5, 0.5), (0.6, 0.5)]) * SIZE - 0.5
        moved = augmentations.applied(
            self._narrowed if narrowed else moves,
            rng,
            image=lesson.crop.load() if crop is None else crop,
            mask=cv2.resize(maps, (SIZE, SIZE), interpolation=cv2.INTER_NEAREST),
            keypoints=points,
        )
        points = (np.array(moved["keypoints"]) + 0.5) / SIZE
        across, down = points[3] - points[2]
        image = cv2.copyTo(np.ascontiguousarray(moved["image"]), disc(SIZE))
        image = augmentations.applied(self._camera, rng, image=image)["image"]
        image, kept = _with_fault(image, fault, rng)
        traits = lesson.traits.copy()
        if narrowed:  # lengths and the maps are another camera's, but the first trait must hold
            traits[1:] = np.nan
        numbers = {
            "traits": traits,
            "trust": lesson.trust * (0.5 if narrowed else 1),
            "has_maps": lesson.maps is not None and not narrowed,
            "places": np.where(np.isnan(lesson.places), np.nan, points[:2]),
            "side": lesson.side * np.sign(across) if abs(across) > abs(down) else np.nan,
            "quality": lesson.quality * kept,
            "kept": kept,
        }
        maps = resize(np.ascontiguousarray(moved["mask"]), MAP_SIZE, MAP_SIZE)
        # Faults may have hidden every vessel, and then it is not known whether to refuse.
        is_plain = fault == "none" or _depth(image, maps[..., 1]) > _FAINTEST
        return {
            "crop": image,
            "maps": maps,
            **{name: np.array(value, np.float32) for name, value in numbers.items()},
            **verdict(lesson.gradable if is_plain else np.nan),
            "same_traits": np.array(False),
            "same_quality": np.array(False),
        }


def _depth(image: np.ndarray, vessels: np.ndarray) -> float:
    green = resize(image, MAP_SIZE, MAP_SIZE)[..., 1].astype(np.float32)
    inside = vessels * cv2.erode(disc(MAP_SIZE), np.ones((11, 11), np.uint8))
    return float(((cv2.blur(green, (9, 9)) - green) * inside).sum() / (inside.sum() + 1))


def _with_fault(
    image: np.ndarray, fault: str, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """And the share of the photograph's quality that is left."""
    kept = 1.0
    if fault == "paper":
        severity = int(rng.integers(1, 6))
        return degrade(image, severity, int(rng.integers(2**31))), 1 - 0.13 * severity
    if fault == "mixed":
        image, kept = crop_faults.with_faults(image, rng)
    elif fault == "clouded":
        image, kept = crop_faults.clouded(image, rng)
    elif fault == "dimmed":
        image, kept = crop_faults.dimmed(image, rng)
    elif rng.random() < _TINTED:
        image = faults.tint(image, rng, rng.random())
    if rng.random() < _SAVED_AGAIN:
        image = crop_faults.saved_at_full_size(image, rng)
    return image, kept
