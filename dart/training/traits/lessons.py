"""What each training photograph teaches the fast recipe."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dart.measure import landmarks
from dart.measure.traits import REGISTRY
from dart.tables.identity import Identity
from dart.training.traits.crop_cache import Cached

# How far a poor photograph's traits are known from a good one of the same eye, or of the other.
_TRUST_IN_REPEAT, _TRUST_IN_FELLOW = 0.7, 0.3
_SIDES = {"left": 1.0, "right": -1.0}


@dataclass(frozen=True, slots=True)
class Lesson:
    """NaN and None stand for what is not known."""

    crop: Cached
    traits: np.ndarray
    trust: float
    maps: Cached | None
    places: np.ndarray  # x and y of disc and fovea, in crop widths; negative if out of view
    side: float  # 1 for a left eye, -1 for a right one
    quality: float
    is_good: bool
    gradable: float
    repeats: tuple[int, ...] = ()  # the other photographs of this eye, of any field
    thinned: Lesson | None = None


def lessons(
    cached: dict[str, list[Any]],
    people: Sequence[Identity],
    traits: np.ndarray,
    measured: Sequence[str | None],
    good: np.ndarray,
    quality: np.ndarray,
    sds: np.ndarray,
) -> list[Lesson]:
    """`traits` are in `sds`, and `measured` names those that are traits of the registry.

    A poor photograph's own traits are wrong, so it takes those of its repeats or its fellow eye.
    """
    good = good & np.isfinite(traits).any(axis=1)
    sides = list(map(_side, cached["places"], people, strict=True))
    eyes: list[tuple[object, str, float]] = [
        (one._replace(eye=None), landmarks.field(*places @ (1, 1j)), side)
        if one.participant and side
        else (row, "", 0)
        for row, (one, places, side) in enumerate(zip(people, cached["places"], sides, strict=True))
    ]
    groups, of_eye = defaultdict(list), defaultdict(list)
    for row, (person, field, side) in enumerate(eyes):
        groups[person, field, side].append(row)
        of_eye[person, side].append(row)
    names = [trait.name for trait in REGISTRY]
    made = []
    for row, (person, field, side) in enumerate(eyes):
        own = groups[person, field, side]
        teachers, trust = [n for n in own if good[n]], 1.0 if good[row] else _TRUST_IN_REPEAT
        if not teachers:
            fellows = groups.get((person, field, -side), ())
            teachers, trust = [n for n in fellows if good[n]], _TRUST_IN_FELLOW
        places, maps = cached["places"][row].copy(), cached["maps"][row]
        if good[row] and np.isnan(places[0, 0]):
            places[0] = -1
        lesson = Lesson(
            cached["crop"][row],
            np.ma.masked_invalid(traits[teachers or [row]]).mean(axis=0).filled(np.nan),
            trust if teachers else 0,
            maps if good[row] else None,
            places,
            sides[row] or np.nan,
            quality[row],
            good[row],
            gradable=1 if good[row] else _gradable(maps, cached["traits"][row][names.index("fd")]),
            repeats=tuple(n for n in of_eye[person, side] if n != row),
        )
        if good[row] and (crop := cached["thinned_crop"][row]) is not None:
            change = cached["thinned_traits"][row] - cached["traits"][row]
            moved = np.array([change[names.index(name)] if name else np.nan for name in measured])
            thinned = replace(
                lesson,
                crop=crop,
                traits=lesson.traits + moved / sds,
                maps=cached["thinned_maps"][row],
            )
            lesson = replace(lesson, thinned=thinned)
        made.append(lesson)
    return made


def _gradable(maps: Cached | None, fd: float) -> float:
    """A tree of less than one dimension is a few scraps, which may or may not be vessels."""
    if maps is None:
        return 0
    return 1 if fd >= 1 else np.nan


def _side(places: np.ndarray, person: Identity) -> float:
    """By the landmarks, since names are sometimes wrong and some cameras invert the picture."""
    across, down = places[1] - places[0]
    return float(np.sign(across)) if abs(across) > abs(down) else _SIDES.get(person.eye or "", 0)
