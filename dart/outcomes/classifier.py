"""A classifier folder: each feature set's fold models, and what their features need."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np

from dart.cohorts.covariates import Covariates
from dart.errors import InputError
from dart.metrics import logistic
from dart.outcomes import features
from dart.outcomes.features import Features
from dart.outcomes.perceptron import Perceptron
from dart.outcomes.trees import Trees
from dart.outcomes.validation import Member
from dart.scoring.stored import ScoreTable
from dart.storage import files, formats
from dart.tables.cells import loosely

FORMAT_VERSION = 1
RESULTS_VERSION = 1  # of predictions and metrics
FOLDER, CARD = "classifier", "classifier.json"
SCORE = "matched_cohort_score"  # not a risk: the share of cases in a matched cohort is by design
_KINDS: dict[str, type[Trees] | type[Perceptron]] = {
    kind.suffix: kind for kind in (Trees, Perceptron)
}


def save(
    folder: str,
    members: dict[str, list[Member]],
    blocks: dict[str, Any],
    participants: Iterable[str],
) -> None:
    listed: dict[str, list[dict[str, str]]] = {name: [] for name in members}
    for number, (name, own) in enumerate(members.items()):
        for place, member in enumerate(own):
            file, data = f"models/{number}_{place}.{member.model.suffix}", member.model.save()
            files.write(files.join(folder, file), data)
            listed[name].append(
                {"file": file, "eyes": member.eyes, "sha256": sha256(data).hexdigest()}
            )
    header = formats.header("classifier", FORMAT_VERSION)
    trained_on = sorted(map(_digest, participants))
    files.write_json(
        files.join(folder, CARD),
        header | {"sets": listed, "blocks": blocks, "trained_on": trained_on},
    )


@dataclass(frozen=True)
class Classifier:
    folder: str
    card: dict[str, Any]

    @classmethod
    def load(cls, location: str) -> "Classifier":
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
        known = set(self.card["trained_on"])
        return np.array([_digest(person) in known for person in participants], bool)

    def scores(
        self, feature_set: str, table: ScoreTable, rows: np.ndarray, covariates: Covariates
    ) -> np.ndarray:
        """From the mean log odds of the fold models."""
        if feature_set not in self.sets:
            raise InputError(
                f"{self.folder} has no set {feature_set!r}; it has {', '.join(self.sets)}"
            )
        blocks = features.blocks_of(feature_set)
        values = Features.side_by_side(
            [features.build(b, self.card["blocks"][b], table, rows, covariates) for b in blocks]
        )
        members = map(self._member, self.card["sets"][feature_set])
        return logistic(np.mean([member.log_odds(values) for member in members], axis=0))

    def _member(self, entry: dict[str, Any]) -> Member:
        data = formats.read_checked(self.folder, entry["file"], entry["sha256"])
        return Member(_KINDS[entry["file"].rpartition(".")[2]].load(data), entry["eyes"])


def _digest(participant: str) -> str:
    return sha256(loosely(participant).encode()).hexdigest()[:16]
