"""`dart predict` and `dart.predict`: a classifier's score for each participant and visit."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dart.analysis.classifier import features
from dart.analysis.classifier.stored import (
    FOLD_UNKNOWN,
    PREDICTIONS,
    RESULTS_VERSION,
    SCORE,
    UNSEEN,
    Classifier,
)
from dart.analysis.matching.stored import cohort_file, covariates_in
from dart.errors import InputError
from dart.population import identifiers
from dart.population.covariates import Covariates
from dart.population.photographs import best_by_visit, rows_of
from dart.scoring.stored import ScoreTable
from dart.settings.study import Predict, PredictInMemory
from dart.storage import files, formats
from dart.storage.outputs import Outputs
from dart.tables import export
from dart.tables.cells import identifier
from dart.tables.frames import Path, TableLike, Withdrawals, as_files, without_output
from dart.tables.identity import PARTICIPANT_HEADINGS
from dart.tables.table import Table
from dart.tables.withdrawals import Withdrawn

log = logging.getLogger(__name__)


def predict(
    classifier: Path,
    scores: TableLike,
    out: Path | None = None,
    *,
    features: Sequence[str] | str = (),
    covariates: TableLike | None = None,
    exclude: Withdrawals = None,
    overwrite: bool = False,
) -> pa.Table:
    """A classifier's score for each participant and visit.

    classifier: the folder from `dart.tune`.
    scores: from `dart.score`.
    out: a .parquet or .csv file to write too.
    features: the set to use. By default, the classifier's first.
    covariates: a table like a cohort's, for a set that needs one.
    exclude: the withdrawn, as files, a data frame or a list of identifiers.
    overwrite: replace a table that was made in another way.
    """
    with as_files(dict(locals())) as values:
        if out is None:
            table = _predict(inputs := _Inputs(PredictInMemory.parse(without_output(values))))
        else:
            table = _write(inputs := _Inputs(settings := Predict.parse(values)), settings)
    for line in inputs.scores.review_lines():
        log.warning(line)
    return table


def run(settings: Predict) -> str:
    table = _write(inputs := _Inputs(settings), settings)
    lines = [
        f"{len(table):,} participants and visits, {table[SCORE].null_count:,} without a score."
    ]
    lines += [*inputs.withdrawn.summary(), *inputs.scores.review_lines()]
    if seen := inputs.classifier.knows(inputs.withdrawn).sum():
        lines.append(f"The classifier was trained on {seen:,} of the withdrawn: tune it again.")
    if inputs.scores.is_edited:
        lines.append(f"{settings.scores} has been edited since dart wrote it.")
    lines.append("The scores rank people as in a matched cohort, and are not risks.")
    return "\n".join([*lines, f"Predictions: {settings.out}"])


class _Inputs:
    def __init__(self, settings: PredictInMemory) -> None:
        self.settings, self.withdrawn = settings, Withdrawn(settings.exclude)
        self.classifier = Classifier.load(settings.classifier)
        self.feature_set = (settings.features or self.classifier.sets)[0]
        self.scores = scores = ScoreTable(settings.scores)
        scores.refuse_unexplained_folders()
        self.withdrawn.check(scores.identifiers, scores.path, scores.sites.tolist())
        pairs = zip(scores.sites, scores.identifiers, strict=True)
        sited = np.array(list({f"{site}/{person}" for site, person in pairs if site}), object)
        scores.name_as(sited[self.classifier.knows(sited)])


def _write(inputs: _Inputs, settings: Predict) -> pa.Table:
    export.check_name(path := files.absolute(settings.out))
    read = [*settings.inputs(), inputs.classifier.predictions]
    read += [cohort_file(settings.covariates)] if settings.covariates else []
    outputs = Outputs(path, False, read, settings.overwrite)
    data = [inputs.classifier.card, files.digest(inputs.scores.path)]
    outputs.claim([path], inputs.feature_set, data, withdrawing=bool(inputs.withdrawn))
    table = _predict(inputs)
    outputs.write({path: export.encode(path, table)})
    if inputs.withdrawn:
        outputs.erase_traces([path])
    return table


def _predict(inputs: _Inputs) -> pa.Table:
    settings, classifier, scores = inputs.settings, inputs.classifier, inputs.scores
    feature_set = inputs.feature_set
    is_out = map(inputs.withdrawn.has, scores.identifiers, scores.sites, strict=True)
    listed = zip(scores.participants, scores.visits, is_out, strict=True)
    pairs = list(
        dict.fromkeys((person, visit) for person, visit, out in listed if person and not out)
    )
    if not pairs:
        raise InputError(f"{scores.path} names no participant")
    people, visits = zip(*pairs, strict=True)
    taken = best_by_visit(scores)
    rows = np.array([rows_of(taken.get(person, {}).get(visit, {})) for person, visit in pairs])
    reasons = np.where(rows[:, 0] < 0, "no usable photograph", "").astype(object)
    folds = classifier.folds_of(people)
    reasons[(folds == FOLD_UNKNOWN) & (reasons == "")] = (
        f"in training, and no {PREDICTIONS} beside the classifier gives the fold"
    )
    covariates: Covariates = {}
    if "covariates" in features.blocks_of(feature_set):
        places, covariates = _covariates(settings, feature_set, people)
        reasons[(places < 0) & (reasons == "")] = "no covariates"
        covariates = {name: values[places[reasons == ""]] for name, values in covariates.items()}
    values, usable = np.full(len(pairs), np.nan), reasons == ""
    if usable.any():
        values[usable] = classifier.scores(
            feature_set, scores, rows[usable], covariates, folds[usable]
        )
    columns = {
        "participant": people,
        "visit": pa.array([visit or None for visit in visits], pa.string()),
        SCORE: pa.array(values, mask=~usable),
        "reason": pa.array(reasons, pa.string(), mask=usable),
        "in_training": folds != UNSEEN,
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
    table = Table(cohort_file(settings.covariates), PARTICIPANT_HEADINGS)
    known, covariates = list(map(identifier, table.text(table.key))), covariates_in(table)
    # Risk sets repeat a participant, with the same covariates each time.
    rows = zip(known, *(map(str, values) for values in covariates.values()), strict=True)
    identifiers.refuse_repeats([row[0] for row in set(rows)], table.path)
    return identifiers.places_among(known, people, table.path, settings.scores), covariates
