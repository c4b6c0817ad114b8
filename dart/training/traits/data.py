"""From labelled photographs to the samples that `dart train traits` learns from."""

import logging
from collections.abc import Callable
from typing import cast

import numpy as np

from dart.errors import InputError
from dart.models.folder import Card, Model
from dart.scoring.estimators import Estimator
from dart.scoring.inputs import key, list_images
from dart.scoring.parts import Parts
from dart.settings.models import TrainTraits
from dart.storage import files
from dart.storage.local import File
from dart.storage.outputs import remove_work, work_in
from dart.training import run_folder
from dart.training.traits import crop_cache
from dart.training.traits.labels import Labels
from dart.training.traits.samples import JudgingAugment, TraitSamples, fast_augment, paper_augment

log = logging.getLogger(__name__)
_FEWEST_IMAGES = 8
_CACHED_AT_ONCE = 512
# The fast recipe tells what a picture shows from what a good one would, so it can also learn
# from those a little below the good ones' quality of 0.5.
_LEAST_QUALITY = {"fast": 0.3, "paper": 0.5}


def other_pictures(labels: Labels, settings: TrainTraits) -> list[File]:
    if settings.others is None:
        return []
    if settings.recipe != "fast" or labels.quality(settings.good_share) is None:
        raise InputError("--others needs the fast recipe, an elvd column and a good share under 1")
    return cast(list[File], list_images(settings.others).sources)


class TraitData:
    def __init__(self, labels: Labels, settings: TrainTraits, fill: Callable[..., int]) -> None:
        """`fill` completes a set of parts, here or on Ray."""
        self.labels, self._settings, self._fill = labels, settings, fill
        self._cache = files.join(run_folder.work_folder(settings), "cache")
        self._in_use: list[str] = []
        self.crops, usable = self._cached("crops", crop_cache.Pictures(), labels.files)
        self.part = np.where(usable, labels.splits, "")
        self.good = labels.good(settings.good_share)
        quality = labels.quality(settings.good_share)
        self._quality = np.ones(len(usable)) if quality is None else quality
        self.used = (self._quality >= _LEAST_QUALITY[settings.recipe]) & (self.part == "train")

    def counts(self) -> dict[str, int]:
        counts = {name: int((self.part == name).sum()) for name in ("train", "validation", "test")}
        return counts | {"trained_on": int(self.used.sum())}

    def scales(self) -> dict[str, dict[str, float]]:
        scales, values = {}, self.labels.values[self.used & self.good]
        for name, column in zip(self.labels.names, values.T, strict=True):
            known = column[np.isfinite(column)]
            if len(known) < _FEWEST_IMAGES:
                raise InputError(
                    f"{name} has {len(known)} usable training images, and needs {_FEWEST_IMAGES}"
                )
            if not np.ptp(known):
                raise InputError(f"{name} has the same value in every training image")
            scales[name] = {"mean": float(known.mean()), "sd": float(known.std())}
        return scales

    def samples(self, card: Card, teacher: Model | None, others: list[File]) -> TraitSamples:
        """Also erases whatever else earlier runs cached, which may show withdrawn participants."""
        samples = self._samples(card, teacher, others)
        cached = work_in(self._cache)
        remove_work(path for path in cached if files.parent(path) not in self._in_use)
        return samples

    def _samples(self, card: Card, teacher: Model | None, others: list[File]) -> TraitSamples:
        used, seed = self.used, self._settings.seed
        traits = card.in_sds(self.labels.values[used]).astype(np.float32)
        arrays = {"crop": self.crops[used], "traits": traits}
        if teacher is None:
            return TraitSamples(arrays, paper_augment, seed)
        taught = [self.labels.files[row] for row in np.flatnonzero(used)]
        arrays["maps"], _ = self._cached("maps", crop_cache.TeacherMaps(teacher), taught)
        quality = self._quality.astype(np.float32)
        arrays["clarity"] = quality[used]
        if not others:
            return TraitSamples(arrays, fast_augment, seed, twins=True)
        poor = (self.part == "train") & (quality < _LEAST_QUALITY["fast"])
        pictures, usable = self._cached("others", crop_cache.Pictures(), others)
        if not usable.any():
            raise InputError(f"{self._settings.others} holds no readable picture")
        augment = JudgingAugment(self.crops[poor], quality[poor], pictures[usable])
        return TraitSamples(arrays, augment, seed, twins=True)

    def _cached(
        self, name: str, estimator: Estimator, sources: list[File]
    ) -> tuple[np.ndarray, np.ndarray]:
        parts = Parts(files.join(self._cache, name), [estimator])
        self._in_use.append(parts.folder)
        (column,) = estimator.columns
        log.info("Caching %s: %s images.", name, f"{len(sources):,}")
        parts.erase((parts.finished() - set(map(key, sources))) | parts.unfinished())
        self._fill(parts, sources, [estimator], self._settings)
        return crop_cache.unpack(parts.gather(sources, _CACHED_AT_ONCE), column, len(sources))
