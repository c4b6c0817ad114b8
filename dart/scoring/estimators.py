"""Each model's part in a row: the columns it fills, and how its outputs become them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dart.errors import InputError
from dart.models import folder
from dart.models.folder import Model
from dart.models.runtime import Runtime, open_runtime
from dart.vessels import elvd
from dart.vessels.embedding import EMBEDDING_LENGTH, pool
from dart.vessels.masks import vessel_mask, visible
from dart.vessels.traits import MEASURED, TRAITS, measure

Outputs = dict[str, np.ndarray]
IDENTIFIERS = ("path", "participant", "eye", "visit")
OUTCOME = ("status", "reason")


class Estimator(ABC):
    """Holds no open runtime, so it can be sent to a worker."""

    name: str
    hash: str  # of the weights
    size: int  # of the crop
    columns: dict[str, pa.DataType]
    is_slow = True

    @abstractmethod
    def open(self, device: str) -> Runtime: ...

    @abstractmethod
    def values(self, crop: np.ndarray, outputs: Outputs) -> dict[str, Any]:
        """One image's columns. None and NaN become nulls."""


class ModelEstimator(Estimator):
    def __init__(self, model: Model) -> None:
        self.model = model
        self.name, self.hash, self.size = model.card.kind, model.hash, model.card.input_size

    def open(self, device: str) -> Runtime:
        return open_runtime(self.model, device)


class Traits(ModelEstimator):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.columns = dict.fromkeys(model.card.targets, pa.float64())
        self.is_slow = model.card.architecture != "fast"

    def values(self, crop: np.ndarray, outputs: Outputs) -> dict[str, Any]:
        values = self.model.card.in_units(outputs["traits"]).tolist()
        return dict(zip(self.columns, values, strict=True))


class Vessels(ModelEstimator):
    """Measured traits, ELVD and the embedding, all from one pass of the segmenter."""

    def __init__(self, model: Model, measured: bool, embedding: bool) -> None:
        super().__init__(model)
        self._measured, self._embedding = measured, embedding
        names = [*(trait + MEASURED for trait in TRAITS), "elvd"] if measured else []
        self.columns = dict.fromkeys(names, pa.float64())
        if embedding:
            self.columns["embedding"] = pa.list_(pa.float32(), EMBEDDING_LENGTH)

    def values(self, crop: np.ndarray, outputs: Outputs) -> dict[str, Any]:
        shown = visible(crop)
        mask = vessel_mask(outputs["logits"], shown)
        row: dict[str, Any] = {}
        if self._measured:
            traits = measure(mask, shown)
            row = {name + MEASURED: value for name, value in traits.items()}
            if np.isnan(list(traits.values())).any():
                row["reason"] = "too few vessels for every measured trait"
            if self.model.card.elvd:
                row["elvd"] = elvd.quality(elvd.features(crop, mask, shown), self.model.card.elvd)
        if self._embedding:
            row["embedding"] = pool(outputs["codes"], mask)
            if row["embedding"] is None:
                row["reason"] = "no vessels found to measure or embed"
        return row


def choose(add: Sequence[str], folders: Sequence[str]) -> list[Estimator]:
    """A model folder takes the place of the shipped model of its kind."""
    given = [folder.load(path) for path in folders]
    traits = [model for model in given if model.card.kind == "traits"]
    vessels = [model for model in given if model.card.kind == "vessels"]
    chosen: list[Estimator] = [Traits(model) for model in traits or [folder.load_kind("traits")]]
    measured, embedding = "measured" in add, "embedding" in add
    if len(vessels) > 1:
        raise InputError("give one vessel model at most")
    if measured or embedding:
        model = vessels[0] if vessels else folder.load_kind("vessels")
        chosen.append(Vessels(model, measured, embedding))
    elif vessels:
        raise InputError("a vessel model is used only with --add measured or --add embedding")
    for name in add:
        if name.startswith("timm:"):
            from dart.scoring.timm_features import TimmFeatures

            chosen.append(TimmFeatures(name.removeprefix("timm:")))
    names = Counter([*IDENTIFIERS, *OUTCOME, *(name for one in chosen for name in one.columns)])
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InputError(f"two models would both write the column {repeated[0]!r}")
    return chosen
