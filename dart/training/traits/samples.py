"""Training samples for the trait models: a degraded crop, and the clean one's traits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from dart.images.degradation import degrade
from dart.training import augmentations
from dart.training.traits import ungradable
from dart.training.traits.crop_cache import Cached
from dart.training.traits.lessons import Lesson
from dart.training.traits.views import Sample, Views, verdict

# Samples come in rounds. A pair starts at an even place, so that no batch or worker parts it.
_ROUND = (
    *(*["repeated"] * 2, *["altered"] * 2, "refused", "graded", *["single"] * 10),
    *(*["repeated"] * 2, *["thinned"] * 2, "refused", "graded", *["altered"] * 2, *["single"] * 8),
)
_PAIRS = "repeated", "altered", "thinned"
_ALTERATIONS = {"none": 0.2, "clouded": 0.4, "dimmed": 0.15, "narrowed": 0.25}
_FAULTS = {"none": 0.24, "paper": 0.36, "mixed": 0.12, "clouded": 0.28}
_REFUSALS = {
    "other": 0.28,
    "no_vessels": 0.3,
    "infrared": 0.13,
    "close_up": 0.11,
    "wide_field": 0.18,
}
_REAL = {"no_vessels": 0.4, "infrared": 0.4, "close_up": 1, "wide_field": 0.7}  # if there are any
_THINNED = 0.15  # of the single samples that have such a copy
_NARROWED = 0.08  # of the single samples, as by a camera with a smaller field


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
        views = Views()
        batch = _batch([self._sample(number, views) for number in numbers.tolist()])
        for name in "same_traits", "same_quality":
            batch[name] &= np.diff(numbers, prepend=numbers[0]) == 1
        return batch

    @cached_property
    def _having(self) -> dict[str, list[Lesson]]:
        tests = {
            "repeats": lambda one: one.repeats,
            "thinned": lambda one: one.thinned,
            "maps": lambda one: one.maps is not None,
            "disc": lambda one: one.is_good and np.hypot(*one.places[0] - 0.5) < 0.42,
            "no_tree": lambda one: one.gradable == 0,
            "low_grade": lambda one: one.quality <= 0.5,
            "high_grade": lambda one: one.quality > 0.5,
        }
        return {name: list(filter(test, self.lessons)) for name, test in tests.items()}

    def _any(self, having: str, rng: np.random.Generator) -> Lesson:
        pool = self._having[having] or self.lessons
        return pool[int(rng.integers(len(pool)))]

    def _sample(self, number: int, views: Views) -> Sample:
        turn, rng = _ROUND[number % len(_ROUND)], np.random.default_rng([self.seed, number])
        if turn in _PAIRS:
            return self._of_pair(turn, number, views, rng)
        if self.refused and turn == "refused":
            return self._refusal(views, rng)
        if self.refused and turn == "graded":
            return views.of(self._any(rng.choice(["low_grade", "high_grade"]), rng), "none", rng)
        lesson = self.lessons[_row(self.seed, number, len(self))]
        if not lesson.is_good:  # it has faults enough
            return views.of(lesson, "none" if rng.random() < 0.7 else "mixed", rng)
        if lesson.thinned and rng.random() < _THINNED:
            lesson = lesson.thinned
        return views.of(lesson, _one_of(_FAULTS, rng), rng, narrowed=rng.random() < _NARROWED)

    def _of_pair(self, turn: str, number: int, views: Views, rng: np.random.Generator) -> Sample:
        is_second = number % 2 == 1
        shared = np.random.default_rng([self.seed, number - is_second, 0])
        if turn == "thinned":
            lesson, fault = self._any("thinned", shared), shared.choice(["none", "none", "clouded"])
            sample = views.of(lesson.thinned or lesson if is_second else lesson, fault, shared)
            return sample | {"same_quality": np.array(is_second)}
        is_real = turn == "repeated" and bool(self._having["repeats"])
        lesson = self._any("repeats" if is_real else "maps", shared)
        if not is_second:
            return views.of(lesson, "none", rng)
        if is_real:
            sample = views.of(self.lessons[int(rng.choice(lesson.repeats))], "none", rng)
        elif (change := _one_of(_ALTERATIONS, rng)) == "narrowed":
            sample = views.of(lesson, "none", rng, narrowed=True)
        else:
            sample = views.of(lesson, change, rng)
        return sample | {"same_traits": np.array(True), "same_quality": np.array(not is_real)}

    def _refusal(self, views: Views, rng: np.random.Generator) -> Sample:
        cause, lesson = _one_of(_REFUSALS, rng), self._any("disc", rng)
        real = self.refused.get(cause, ())
        if cause == "no_vessels" and self._having["no_tree"] and rng.random() < 0.5:
            crop = self._any("no_tree", rng).crop.load()
        elif cause == "no_vessels" and lesson.maps is not None:
            crop = ungradable.fogged(lesson.crop.load(), lesson.maps.load()[..., 1] > 0, rng)
        elif real and rng.random() < _REAL.get(cause, 0):
            crop = real[int(rng.integers(len(real)))].load()
            crop = ungradable.other_scanner(crop, rng) if cause == "wide_field" else crop
        elif cause == "infrared":
            crop = ungradable.scanned(lesson.crop.load(), lesson.places, rng)
        elif cause == "wide_field":
            crop = ungradable.wide_field(lesson.crop.load(), rng)
        else:
            cause, real = "other", self.refused["other"]
            crop = ungradable.other_picture(real[int(rng.integers(len(real)))].load(), rng)
        nothing = replace(lesson, trust=0, maps=None, places=np.full((2, 2), np.nan), side=np.nan)
        nothing = replace(nothing, quality=0.02 if cause == "no_vessels" else np.nan)
        return views.of(nothing, "none", rng, crop=crop) | verdict(0, cause)
