"""A classifier folder: each feature set's fold models, and what their features need."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from dart.analysis.classifier import features
from dart.analysis.classifier.features import Features
from dart.analysis.classifier.perceptron import Perceptron
from dart.analysis.classifier.trees import Trees
from dart.analysis.classifier.validation import Member
from dart.errors import InputError
from dart.metrics import logistic
from dart.population.covariates import Covariates
from dart.scoring.stored import ScoreTable
from dart.storage import files, formats
from dart.tables.cells import loosely
from dart.tables.table import Table

FORMAT_VERSION = 1
RESULTS_VERSION = 1  # of predictions and metrics
FOLDER, CARD, PREDICTIONS = "classifier", "classifier.json", "predictions.parquet"
UNSEEN, FOLD_UNKNOWN = -1, -2
SCORE = "matched_cohort_score"  # not a risk: the share of cases in a matched cohort is by design
_KINDS: dict[str, type[Trees] | type[Perceptron]] = {
    kind.suffix: kind for kind in (Trees, Perceptron)
}


def contents(
    folder: str, members: dict[str, list[Member]], blocks: dict[str, Any], folds: Mapping[str, int]
) -> dict[str, bytes]:
    """The folder's files, with the card last. `folds` has each training participant's."""
    listed: dict[str, list[dict[str, str]]] = {name: [] for name in members}
    found = {}
    for number, (name, own) in enumerate(members.items()):
        for place, member in enumerate(own):
            file, data = f"models/{number}_{place}.{member.model.suffix}", member.model.save()
            found[files.join(folder, file)] = data
            listed[name].append(
                {"file": file, "eyes": member.eyes, "sha256": sha256(data).hexdigest()}
            )
    trained_on, own_folds = zip(*sorted((_digest(one), folds[one]) for one in folds), strict=True)
    card = formats.header("classifier", FORMAT_VERSION) | {"sets": listed, "blocks": blocks}
    card |= {"trained_on": trained_on, "folds": own_folds}
    return found | {files.join(folder, CARD): files.as_json(card)}


@dataclass(frozen=True)
class Classifier:
    folder: str
    card: dict[str, Any]

    @classmethod
    def load(cls, location: str) -> Classifier:
        """From the folder that `dart tune` wrote, or the classifier folder inside it."""
        places = files.absolute(location), files.join(files.absolute(location), FOLDER)
        folder = next((place for place in places if files.exists(files.join(place, CARD))), None)
        if folder is None:
            raise InputError(f"{location} is not a classifier: it has no {CARD}")
        return cls(folder, formats.read_card(folder, CARD, FORMAT_VERSION))

    @property
    def sets(self) -> list[str]:
        return list(self.card["sets"])

    def knows(self, participants: Iterable[str]) -> np.ndarray:
        """Which of them it was trained on."""
        return self.folds_of(participants) != UNSEEN

    def folds_of(self, participants: Iterable[str]) -> np.ndarray:
        """Each one's fold in training, or UNSEEN, or FOLD_UNKNOWN."""
        return np.array([self._folds.get(_digest(one), UNSEEN) for one in participants], int)

    @cached_property
    def _folds(self) -> dict[str, int]:
        if "folds" in self.card:
            return dict(zip(self.card["trained_on"], self.card["folds"], strict=True))
        # 0.4.0 wrote them only in the predictions beside the classifier.
        folds = dict.fromkeys(self.card["trained_on"], FOLD_UNKNOWN)
        if files.exists(path := self.predictions):
            table = Table(path, ["participant"])
            people = list(map(_digest, table.text("participant")))
            if "fold" in table and set(people) == set(folds):
                return dict(zip(people, table.numbers("fold").astype(int).tolist(), strict=True))
        return folds

    @property
    def predictions(self) -> str:
        return files.join(files.parent(self.folder), PREDICTIONS)

    def scores(
        self,
        feature_set: str,
        table: ScoreTable,
        rows: np.ndarray,
        covariates: Covariates,
        folds: np.ndarray,
    ) -> np.ndarray:
        """From the mean log odds of the fold models, or from the one that never saw a fold."""
        if feature_set not in self.sets:
            raise InputError(
                f"{self.folder} has no set {feature_set!r}; it has {', '.join(self.sets)}"
            )
        blocks = features.blocks_of(feature_set)
        values = Features.side_by_side(
            [features.build(b, self.card["blocks"][b], table, rows, covariates) for b in blocks]
        )
        members = map(self._member, self.card["sets"][feature_set])
        log_odds = np.array([member.log_odds(values) for member in members])
        chosen = log_odds.mean(axis=0)
        every_fold = np.arange(max(self._folds.values()) + 1)
        for own, held_out in zip(log_odds, np.array_split(every_fold, len(log_odds)), strict=True):
            chosen = np.where(np.isin(folds, held_out), own, chosen)
        return logistic(chosen)

    def _member(self, entry: dict[str, Any]) -> Member:
        data = formats.read_checked(self.folder, entry["file"], entry["sha256"])
        return Member(_KINDS[entry["file"].rpartition(".")[2]].load(data), entry["eyes"])


def _digest(participant: str) -> str:
    return sha256(loosely(participant).encode()).hexdigest()[:16]
