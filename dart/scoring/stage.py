"""The scoring stage: photographs in, rows out. Ray or a plain loop may call it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dart.errors import UngradableError
from dart.images.crops import Crops
from dart.models.runtime import batch_size, choose_device
from dart.scoring.decoding import Decoder
from dart.scoring.estimators import OUTCOME, SHAPE, Estimator
from dart.scoring.inputs import Source
from dart.scoring.masks import PICTURES
from dart.storage import files
from dart.tables.columns import to_table
from dart.tables.identity import Identity

Row = dict[str, Any]
RETRY = "__retry__"  # not null where the next run should try the file again


def result_schema(estimators: Sequence[Estimator]) -> pa.Schema:
    """The identity here is only what a file's own header says."""
    return pa.schema(
        [
            *((name, pa.string()) for name in Identity._fields),
            *((name, pa.int32()) for name in SHAPE),
            *((name, pa.string()) for name in OUTCOME),
            *(column for estimator in estimators for column in estimator.columns.items()),
        ]
    )


class Scorer:
    """Cuts, then runs the models. A picture that one of them finds ungradable goes to no other."""

    def __init__(self, estimators: Sequence[Estimator], device: str, cores: int) -> None:
        device = choose_device(device)
        judges_first = sorted(estimators, key=lambda estimator: not estimator.judges)
        self._models = [(estimator, estimator.open(device)) for estimator in judges_first]
        self._decoder = Decoder([estimator.size for estimator in estimators], cores)
        self._batch = batch_size(max(estimator.size for estimator in estimators), device)
        self._schema = pa.schema(
            [
                *result_schema(estimators),
                (RETRY, pa.int32()),
                *((name, pa.binary()) for name in PICTURES),
            ]
        )

    def table(self, sources: Sequence[Source | Crops]) -> pa.Table:
        """One row per source, in order. A source may have been cut elsewhere."""
        return to_table(self._decoder.map(self._rows, sources, self._batch), self._schema)

    def _rows(self, cuts: list[Crops]) -> list[Row]:
        rows = [_outcome(cut, cut.status, cut.reason) for cut in cuts]
        for estimator, runtime in self._models:
            if not (usable := [n for n, row in enumerate(rows) if row["status"] == "ok"]):
                break
            outputs = runtime(np.stack([cuts[n].crops[estimator.size] for n in usable]))
            for place, n in enumerate(usable):
                own = {name: values[place] for name, values in outputs.items()}
                try:
                    rows[n].update(estimator.values(cuts[n], own))
                except UngradableError as error:
                    rows[n] = _outcome(cuts[n], error.status, str(error))
        return rows


def _outcome(cut: Crops, status: str, reason: str | None) -> Row:
    texts = cut.identity._asdict() | {"status": status, "reason": reason}
    height, width = cut.shape
    numbers = {"width": width or None, "height": height or None, RETRY: None if cut.is_final else 1}
    return {name: text and files.printable(text) for name, text in texts.items()} | numbers
