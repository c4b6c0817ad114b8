"""`dart predict` and `dart.predict`: a classifier's score for each participant and visit."""

from typing import Any

import numpy as np
import pyarrow as pa

from dart.cohorts import identifiers
from dart.cohorts.covariates import Covariates
from dart.cohorts.images import sittings
from dart.cohorts.stored import cohort_file, covariates_in
from dart.errors import InputError
from dart.outcomes import features
from dart.outcomes.classifier import RESULTS_VERSION, SCORE, Classifier
from dart.scoring.stored import ScoreTable
from dart.settings.study import Predict, PredictInMemory
from dart.storage import files, formats
from dart.tables import export
from dart.tables.cells import identifier
from dart.tables.table import read_table
from dart.tables.withdrawals import Withdrawn
from dart.workflows.in_memory import as_files


def predict(classifier: Any, scores: Any, out: Any = None, **options: Any) -> pa.Table:
    """One row per participant and visit, as `dart predict` gives. `out` is written if given."""
    with as_files({"classifier": classifier, "scores": scores, **options}) as values:
        return (
            _predict(PredictInMemory.parse(values))
            if out is None
            else _write(Predict.parse(values | {"out": out}))
        )


def run(settings: Predict) -> str:
    table = _write(settings)
    return (
        f"{len(table):,} participants and visits, {table[SCORE].null_count:,} without a score.\n"
        "The scores rank people as in a matched cohort, and are not risks.\n"
        f"Predictions: {settings.out}"
    )


def _write(settings: Predict) -> pa.Table:
    export.check_name(path := files.absolute(settings.out))
    if files.exists(path) and not settings.overwrite:
        raise InputError(f"{path} exists: choose another name, or pass --overwrite")
    export.write(path, table := _predict(settings))
    return table


def _predict(settings: PredictInMemory) -> pa.Table:
    classifier, scores = Classifier.load(settings.classifier), ScoreTable(settings.scores)
    feature_set, withdrawn = (settings.features or classifier.sets)[0], Withdrawn(settings.exclude)
    listed = dict.fromkeys(zip(scores.participants, scores.visits, strict=True))
    pairs = [(person, visit) for person, visit in listed if person and person not in withdrawn]
    if not pairs:
        raise InputError(f"{scores.path} names no participant")
    people, visits = zip(*pairs, strict=True)
    taken = sittings(scores)
    rows = np.array(
        [features.rows_of(taken.get(person, {}).get(visit, {})) for person, visit in pairs]
    )
    reasons = np.where(rows[:, 0] < 0, "no usable photograph", "").astype(object)
    covariates: Covariates = {}
    if "covariates" in features.blocks_of(feature_set):
        places, covariates = _covariates(settings, feature_set, people)
        reasons[(places < 0) & (reasons == "")] = "no covariates"
        covariates = {name: values[places[reasons == ""]] for name, values in covariates.items()}
    values, usable = np.full(len(pairs), np.nan), reasons == ""
    if usable.any():
        values[usable] = classifier.scores(feature_set, scores, rows[usable], covariates)
    columns = {
        "participant": people,
        "visit": pa.array([visit or None for visit in visits], pa.string()),
        SCORE: pa.array(values, mask=~usable),
        "reason": pa.array(reasons, pa.string(), mask=usable),
        "in_training": classifier.knows(people),
    }
    header = formats.header("predictions", RESULTS_VERSION) | {"features": feature_set}
    return pa.table(columns, metadata=formats.as_metadata(header))


def _covariates(
    settings: PredictInMemory, feature_set: str, people: tuple[str, ...]
) -> tuple[np.ndarray, Covariates]:
    if settings.covariates is None:
        raise InputError(
            f"the set {feature_set} needs --covariates, or choose another with --features"
        )
    table = read_table(cohort_file(settings.covariates), "participant")
    known = list(map(identifier, table.text("participant")))
    identifiers.refuse_repeats(known, table.path)
    places = identifiers.places_among(known, people, table.path, settings.scores)
    return places, covariates_in(table)
