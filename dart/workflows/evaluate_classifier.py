"""`dart evaluate classifier`: a classifier on a cohort that it has not seen."""

import logging

from dart.errors import InputError
from dart.outcomes.classifier import Classifier
from dart.outcomes.features import CONTROLS
from dart.settings.study import EvaluateClassifier
from dart.storage import files
from dart.workflows import evaluation, study

log = logging.getLogger(__name__)
_FEWEST_CASES = 5


def run(settings: EvaluateClassifier) -> str:
    classifier, data = Classifier.load(settings.classifier), study.Data(settings)
    cohort, out = data.cohort, files.absolute(settings.out)
    if (seen := classifier.knows(cohort.participants)).any():
        raise InputError(
            f"{seen.sum():,} of the cohort's participants are in the classifier's training data, "
            f"first {cohort.participants[seen][0]!r}: drop them with --exclude, or if they are "
            "other people, give them other identifiers"
        )
    if cohort.is_case.sum() < _FEWEST_CASES:
        raise InputError(
            f"too few cases: {cohort.path} has {cohort.is_case.sum()}, and needs {_FEWEST_CASES}"
        )
    if classifier.folder in (out, files.join(out, "classifier")):
        raise InputError(f"{out} holds the classifier itself: choose another folder")
    evaluation.refuse_earlier(out, study.RESULTS, settings.overwrite)
    scores = {}
    for name in settings.features or classifier.sets:
        try:
            scores[name] = classifier.scores(name, data.scores, data.rows, cohort.covariates)
        except InputError as error:
            if settings.features or not scores or name not in CONTROLS:
                raise
            log.warning("The control %s is left out: %s", name, error)
    return study.summary(
        study.publish(data, scores, None, {"method": {"recipe": "external"}}, settings), settings
    )
