"""Each participant's features: both eyes' scores joined, and covariates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from dart.analysis.matching.stored import Cohort
from dart.errors import InputError
from dart.population import identifiers
from dart.population.covariates import Covariates, as_numbers, levels_of
from dart.population.photographs import both_eyes, find_again, measured_columns, trait_columns
from dart.scoring.estimators import timm_column
from dart.scoring.stored import METHODS_UNRECORDED, ScoreTable

Joining = Literal["mean", "product"]
CONTROLS = ("covariates", "quality")
_QUALITIES = ("quality", "fd_sd", "elvd")


@dataclass(frozen=True)
class Features:
    """A row per participant, under each way of joining their eyes."""

    names: list[str]
    joined: dict[Joining, np.ndarray]

    @staticmethod
    def side_by_side(parts: Sequence[Features]) -> Features:
        joined = {way: np.hstack([part.joined[way] for part in parts]) for way in parts[0].joined}
        return Features([name for part in parts for name in part.names], joined)

    @staticmethod
    def plain(columns: dict[str, np.ndarray], count: int) -> Features:
        values = np.column_stack([*columns.values()] or [np.zeros(count)]).astype(np.float32)
        return Features(list(columns) or ["nothing"], {"mean": values, "product": values})


def blocks_of(feature_set: str) -> list[str]:
    return feature_set.split("+")


def with_covariates(feature_set: str) -> str:
    return "+".join(dict.fromkeys([*blocks_of(feature_set), "covariates"]))


def describe(block: str, scores: ScoreTable, covariates: Covariates) -> dict[str, Any]:
    """All that is needed to make the same block from another table."""
    if block == "covariates":
        return {"levels": levels_of(covariates)}
    columns = {
        "traits": trait_columns(scores),
        "measured": measured_columns(scores),
        "quality": [name for name in _QUALITIES if name in scores],
    }
    kind, _, request = block.partition(":")
    names = columns.get(block, [timm_column(request) if kind == "timm" else block])
    if block != "quality" and not (names and names[0] in scores):
        if block not in (*columns, "embedding") and kind != "timm":
            raise InputError(
                f"{scores.path} has no column {block!r}: a feature is a column, or embedding, "
                "traits, measured, covariates, quality or timm:NAME"
            )
        advice = "`dart score`" if block == "traits" else f"`dart score --add {block}`"
        raise InputError(f"{scores.path} has no {block} column: make it with {advice}")
    if block not in columns and not scores.is_vector(names[0]):
        names = [scores.column(block)]
    made = {name: scores.weights.get(name, {}) for name in names}
    return {
        "weights": {name: one.get("hash") for name, one in made.items()},
        "methods": {name: one.get("methods") for name, one in made.items()},
    }


def build(
    block: str,
    description: dict[str, Any],
    scores: ScoreTable,
    rows: np.ndarray,
    covariates: Covariates,
) -> Features:
    """`rows` holds each participant's two rows of the scores, which are equal for one eye."""
    if block == "covariates":
        for name, levels in description["levels"].items():
            if name not in covariates or (levels is None) == (covariates[name].dtype == object):
                kind = "numbers" if levels is None else "categories"
                raise InputError(f"the classifier needs the covariate {name!r}, as {kind}")
        return Features.plain(as_numbers(covariates, description["levels"]), len(rows))
    names = list(description["weights"])
    for name, expected in description["weights"].items():
        found = scores.weights.get(name, {}).get("hash")
        if name not in scores:
            raise InputError(f"{scores.path} has no column {name!r}, which the classifier needs")
        if expected not in (None, found):
            fault = "comes from other" if found else "does not name its"
            raise InputError(
                f"{scores.path}: {name!r} {fault} weights, and the classifier needs "
                f"{expected[:12]}: score with --model and the folders in its `weights`"
            )
        methods = description.get("methods", {}).get(name, METHODS_UNRECORDED)
        if expected and (theirs := scores.weights[name]["methods"]) != methods:
            raise InputError(
                f"{scores.path}: {name!r} was computed by version {theirs} of dart's "
                f"methods, and the classifier's by version {methods}: score the "
                "photographs and tune with one release"
            )
    if block == "quality":
        means = scores.numbers(names)[rows].mean(axis=1).T if names else []
        eyes = 1.0 + (rows[:, 0] != rows[:, 1])
        return Features.plain(dict(zip(names, means, strict=True)) | {"eyes": eyes}, len(rows))
    if not scores.is_vector(names[0]):
        return Features(names, join_eyes(scores.numbers(names)[rows]))
    needed, places = np.unique(rows, return_inverse=True)
    values = scores.vectors(names[0], needed)[places.reshape(rows.shape)]
    return Features([f"{names[0]}_{n}" for n in range(values.shape[2])], join_eyes(values))


def join_eyes(values: np.ndarray) -> dict[Joining, np.ndarray]:
    """From (participant, eye, feature)."""
    first, second = both_eyes(values)
    return {
        "mean": ((first + second) / 2).astype(np.float32),
        "product": (first * second).astype(np.float32),
    }


def with_images(cohort: Cohort, scores: ScoreTable) -> tuple[Cohort, np.ndarray]:
    """The sets that the scores cover, and each member's two rows there."""
    if (cohort.images == "").all():
        scores.refuse_unexplained_folders()
    scores.name_as(cohort.participants)
    people = list(dict.fromkeys(scores.participants))
    identifiers.places_among(cohort.participants, people, cohort.path, scores.path)
    rows = find_again(scores, cohort.participants.tolist(), cohort.visits.tolist(), cohort.images)
    covered = cohort.whole(rows[:, 0] >= 0)
    return cohort[covered], rows[covered]
