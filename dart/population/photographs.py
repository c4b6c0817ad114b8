"""Choose each participant's photographs, blind to the outcome."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from dart.errors import InputError
from dart.measure.traits import REGISTRY, TRAITS
from dart.scoring.estimators import LANDMARKS
from dart.scoring.stored import ScoreTable

EYES = ("left", "right", "other")  # the last is an image that does not say which
EyeRows = dict[str, int]  # eye to row
GOOD = 0.5


def trait_columns(scores: ScoreTable) -> list[str]:
    """The estimates of the trait models behind the table, a user's own included."""
    made = [name for name, source in scores.weights.items() if source["model"] == "traits"]
    own = [
        name
        for name in made
        if name not in ("quality", *LANDMARKS) and name.removesuffix("_sd") not in {*made} - {name}
    ]
    return [name for name in own or TRAITS if name in scores]


def measured_columns(scores: ScoreTable) -> list[str]:
    return [trait.column for trait in REGISTRY if trait.column in scores]


def qualities(scores: ScoreTable) -> np.ndarray:
    """Each row's `quality`. Only a table without any takes `elvd`, which also counts vessels."""
    for name in filter(scores.__contains__, ("quality", "elvd")):
        if np.isfinite(values := scores.numbers([name])[:, 0]).any():
            return values
    return np.full(len(scores.is_ok), np.nan)


def best_by_visit(
    scores: ScoreTable, good_only: bool = False, visits: np.ndarray | None = None
) -> dict[str, dict[str, EyeRows]]:
    """By participant and then by visit, earliest first: each eye's best usable image.

    `visits` names each row's visit in place of the table's own spelling.
    """
    visits = scores.visits if visits is None else visits
    grades = qualities(scores)
    if good_only and np.isnan(grades).all():
        raise InputError(f"--good-only needs quality or elvd, and {scores.path} has neither")
    grades = np.nan_to_num(grades)
    usable = scores.is_ok & (scores.participants != "") & ((grades >= GOOD) | (not good_only))
    order = {visit: place for place, visit in enumerate(sorted(set(visits), key=_natural))}
    ranked = sorted(
        np.flatnonzero(usable).tolist(),
        key=lambda row: (order[visits[row]], -grades[row], scores.paths[row]),
    )
    found: dict[str, dict[str, EyeRows]] = {}
    for row in ranked:
        eyes = found.setdefault(scores.participants[row], {}).setdefault(visits[row], {})
        eyes.setdefault(scores.eyes[row] or "other", row)
    return found


def rows_of(eyes: EyeRows) -> list[int]:
    """Two rows of the scores, which are equal for one eye, and -1 for none."""
    return _pair(eyes[eye] for eye in EYES if eye in eyes)


def find_again(
    scores: ScoreTable, people: Sequence[str], visits: Sequence[str], images: np.ndarray
) -> np.ndarray:
    """The two rows of each person whose `images` were chosen earlier, or else of their visit."""
    taken = best_by_visit(scores)
    # By name as well as by path, so that the photographs may have moved in the meantime.
    named: dict[tuple[str, str], int] = {}
    for row in np.flatnonzero(scores.is_ok).tolist():
        person, path = scores.participants[row], scores.paths[row]
        name = person, path.rpartition("/")[2]
        named[person, path], named[name] = row, -1 if name in named else row

    def find(person: str, visit: str, paths: np.ndarray) -> list[int]:
        if any(paths):
            rows = (
                named.get((person, one), named.get((person, one.rpartition("/")[2]), -1))
                for one in paths
                if one
            )
            return _pair(row for row in rows if row >= 0)
        own = taken.get(person, {})
        return rows_of(
            own.get(visit) or own.get("") or ({} if visit else next(iter(own.values()), {}))
        )

    return np.array(list(map(find, people, visits, images, strict=True)))


def both_eyes(values: np.ndarray) -> np.ndarray:
    """From (person, eye, …), with the eyes first. One stands in for its fellow's missing values."""
    return np.moveaxis(np.where(np.isfinite(values), values, values[:, ::-1]), 1, 0)


def _pair(rows: Iterable[int]) -> list[int]:
    listed = list(rows)
    return (listed * 2)[:2] if listed else [-1, -1]


def is_date(visit: str) -> bool:
    """DICOM files give their date as their visit, or zeros where it has been removed."""
    return re.fullmatch(r"(19|20)\d\d-\d\d-\d\d", visit) is not None


def _natural(visit: str) -> tuple[bool, str]:
    """Sorts visits by their numbers, with an unnamed one last."""
    return not visit, re.sub(r"\d+", lambda number: number[0].zfill(12), visit)
