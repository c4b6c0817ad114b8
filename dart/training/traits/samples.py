"""Training samples for the trait models: a degraded crop, and the clean one's traits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import numpy as np

from dart.images import faults
from dart.images.crop import disc, resize
from dart.images.degradation import degrade
from dart.models.trait_shapes import CAUSES, MAP_SIZE, MAPS, SIZE
from dart.training import augmentations
from dart.training.traits import crop_faults, ungradable
from dart.training.traits.crop_cache import Cached
from dart.training.traits.lessons import Lesson

Sample = dict[str, np.ndarray]

# Samples come in rounds. Each opens with two pairs, then one to refuse and one graded photograph.
_ROUND, _THINNED_PAIR, _REFUSED, _GRADED = 16, 2, 4, 5
_FAULTS = {"none": 0.24, "paper": 0.36, "mixed": 0.12, "clouded": 0.28}
_REFUSALS = {
    "other": 0.35,
    "no_vessels": 0.3,
    "infrared": 0.13,
    "close_up": 0.11,
    "wide_field": 0.11,
}
_REAL_REPEATS = 0.4  # of the first pairs, where there are any
_THINNED = 0.15  # of the single samples that have such a copy
_NARROWED = 0.08  # of the single samples, as by a camera with a smaller field
_TINTED = 0.3  # of the samples without a fault, so that colour comes to make no difference
_SAVED_AGAIN = 0.3  # of the samples without the paper's noise, which would hide the difference
_FAINTEST = 0.5  # grey levels by which vessels must be darker to count as seen


@lru_cache(2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def _row(seed: int, number: int, count: int) -> int:
    """An epoch takes the images in an order of its own."""
    epoch, place = divmod(number, count)
    return int(_order(seed, epoch, count)[place])


def _batch(samples: list[Sample]) -> Sample:
    return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}


def _one_of(chances: Mapping[str, float], rng: np.random.Generator) -> str:
    return str(rng.choice(list(chances), p=list(chances.values())))


@dataclass(frozen=True)
class PaperSamples:
    """Sample numbers to batches."""

    crops: Sequence[Cached]
    traits: np.ndarray
    seed: int

    def __len__(self) -> int:
        return len(self.crops)

    def __call__(self, numbers: np.ndarray) -> Sample:
        moves, samples = augmentations.published(), []
        for number in numbers.tolist():
            row, rng = (
                _row(self.seed, number, len(self)),
                np.random.default_rng([self.seed, number]),
            )
            image = augmentations.applied(moves, rng, image=self.crops[row].load())["image"]
            severity = int(rng.integers(1, 6)) if rng.random() < 0.75 else 0
            crop = degrade(image, severity, int(rng.integers(2**31)))
            samples.append({"crop": crop, "traits": self.traits[row]})
        return _batch(samples)


@dataclass(frozen=True)
class FastSamples:
    """Sample numbers to batches. The second of a pair says what it has in common with the first."""

    lessons: Sequence[Lesson]
    refused: Mapping[str, Sequence[Cached]]  # crops by their cause, if the model is to judge
    seed: int

    def __len__(self) -> int:
        return len(self.lessons)

    def __call__(self, numbers: np.ndarray) -> Sample:
        views = _Views()
        batch = _batch([self._sample(number, views) for number in numbers.tolist()])
        for name in "same_traits", "same_quality":
            batch[name] &= np.diff(numbers, prepend=numbers[0]) == 1
        return batch

    @cached_property
    def _having(self) -> dict[str, list[Lesson]]:
        tests = {
            "repeats": lambda one: one.repeats and one.is_good,
            "thinned": lambda one: one.thinned,
            "maps": lambda one: one.maps is not None,
            "disc": lambda one: one.is_good and np.hypot(*one.places[0] - 0.5) < 0.42,
            "no_tree": lambda one: not one.has_tree,
            "low_grade": lambda one: one.quality <= 0.5,
            "high_grade": lambda one: one.quality > 0.5,
        }
        return {name: list(filter(test, self.lessons)) for name, test in tests.items()}

    def _any(self, having: str, rng: np.random.Generator) -> Lesson:
        pool = self._having[having] or self.lessons
        return pool[int(rng.integers(len(pool)))]

    def _sample(self, number: int, views: _Views) -> Sample:
        turn, rng = number % _ROUND, np.random.default_rng([self.seed, number])
        if turn < _REFUSED:
            return self._of_pair(number, views, rng)
        if self.refused and turn == _REFUSED:
            return self._refusal(views, rng)
        if self.refused and turn == _GRADED:
            return views.of(self._any(rng.choice(["low_grade", "high_grade"]), rng), "none", rng)
        lesson = self.lessons[_row(self.seed, number, len(self))]
        if not lesson.is_good:  # it has faults enough
            return views.of(lesson, "none" if rng.random() < 0.7 else "mixed", rng)
        if lesson.thinned and rng.random() < _THINNED:
            lesson = lesson.thinned
        return views.of(lesson, _one_of(_FAULTS, rng), rng, narrowed=rng.random() < _NARROWED)

    def _of_pair(self, number: int, views: _Views, rng: np.random.Generator) -> Sample:
        is_second = number % 2 == 1
        shared = np.random.default_rng([self.seed, number - is_second, 0])
        if number % _ROUND >= _THINNED_PAIR:
            lesson, fault = self._any("thinned", shared), shared.choice(["none", "none", "clouded"])
            sample = views.of(lesson.thinned or lesson if is_second else lesson, fault, shared)
            return sample | {"same_quality": np.array(is_second)}
        is_real = shared.random() < _REAL_REPEATS and bool(self._having["repeats"])
        lesson = self._any("repeats" if is_real else "maps", shared)
        if not is_second:
            return views.of(lesson, "none", rng)
        if is_real:
            sample = views.of(self.lessons[int(rng.choice(lesson.repeats))], "none", rng)
        else:
            sample = views.of(lesson, rng.choice(["none", "clouded"]), rng)
        return sample | {"same_traits": np.array(True), "same_quality": np.array(not is_real)}

    def _refusal(self, views: _Views, rng: np.random.Generator) -> Sample:
        cause, lesson = _one_of(_REFUSALS, rng), self._any("disc", rng)
        real = self.refused.get(cause, ())
        if cause == "no_vessels" and self._having["no_tree"] and rng.random() < 0.5:
            crop = self._any("no_tree", rng).crop.load()
        elif cause == "no_vessels" and lesson.maps is not None:
            crop = ungradable.fogged(lesson.crop.load(), lesson.maps.load()[..., 1] > 0, rng)
        elif cause != "other" and real and (cause == "close_up" or rng.random() < 0.4):
            crop = real[int(rng.integers(len(real)))].load()
        elif cause == "infrared":
            crop = ungradable.scanned(lesson.crop.load(), lesson.places, rng)
        elif cause == "wide_field":
            crop = ungradable.wide_field(lesson.crop.load(), rng)
        else:
            cause, real = "other", self.refused["other"]
            crop = ungradable.other_picture(real[int(rng.integers(len(real)))].load(), rng)
        nothing = replace(lesson, trust=0, maps=None, places=np.full((2, 2), np.nan), side=np.nan)
        nothing = replace(nothing, quality=0.02 if cause == "no_vessels" else np.nan)
        return views.of(nothing, "none", rng, crop=crop) | _verdict(0, cause)


def _verdict(gradable: float, cause: str = "no_vessels") -> Sample:
    return {"gradable": np.array(gradable, np.float32), "cause": np.array([*CAUSES].index(cause))}


class _Views:
    """A lesson as another camera, at another angle and with some fault, would have shown it."""

    def __init__(self) -> None:
        self._camera, self._mirrored = augmentations.other_camera(), augmentations.mirrored()
        self._turned = augmentations.mirrored(augmentations.turned(30))
        self._narrowed = augmentations.mirrored(augmentations.turned(10, (1.1, 1.4), 0.02))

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
            **_verdict(lesson.has_tree if is_plain else np.nan),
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
    elif rng.random() < _TINTED:
        image = faults.tint(image, rng, rng.random())
    if rng.random() < _SAVED_AGAIN:
        image = crop_faults.saved_at_full_size(image, rng)
    return image, kept
