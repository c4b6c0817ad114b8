"""The scoring stage: photographs in, rows out. Ray or a plain loop may call it, or its halves."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
import pyarrow as pa

from dart.errors import UngradableError, UnreadableError
from dart.images import decoders
from dart.images.cutting import Cut
from dart.images.decode import MAX_BYTES
from dart.images.names import Identity
from dart.models.runtime import batch_size, choose_device
from dart.resources import in_threads
from dart.scoring.estimators import OUTCOME, Estimator
from dart.scoring.inputs import Source
from dart.storage import files
from dart.storage.columns import to_table
from dart.storage.local import File

Row = dict[str, Any]


def result_schema(estimators: Sequence[Estimator]) -> pa.Schema:
    """The identity here is only what a file's own header says."""
    columns = [column for estimator in estimators for column in estimator.columns.items()]
    return pa.schema([*((name, pa.string()) for name in (*Identity._fields, *OUTCOME)), *columns])


class Cutter:
    """Fetches and decodes. A failing store raises; only bytes make a bad row."""

    def __init__(self, estimators: Sequence[Estimator], cores: int) -> None:
        self._sizes = sorted({estimator.size for estimator in estimators})
        self._cores, self._core = cores, threading.Semaphore(cores)

    def __call__(self, sources: Sequence[Source]) -> list[Cut]:
        return self._in_batches(lambda batch: list(map(self._cut, batch)), sources, 1)

    def _in_batches(
        self, work: Callable[[Any], list[Any]], items: Sequence[Any], most: int
    ) -> list[Any]:
        # Further threads wait on the network, while the semaphore holds computing to our cores.
        remote = any(isinstance(item, File) and files.is_remote(item.path) for item in items)
        threads = self._cores + files.REQUESTS * remote
        size = max(1, min(most, len(items) // threads))
        batches = [items[n : n + size] for n in range(0, len(items), size)]
        opencv_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        try:
            return [one for done in in_threads(work, batches, threads=threads) for one in done]
        finally:
            cv2.setNumThreads(opencv_threads)

    def _cut(self, source: Source | Cut) -> Cut:
        if isinstance(source, Cut):
            return source
        if not isinstance(source, File):
            return Cut.of(source, self._sizes)
        if source.size > MAX_BYTES:
            return Cut(UnreadableError.status, f"the file is over the limit of {MAX_BYTES:,} bytes")
        file = decoders.handed_over(source.path)
        with self._core:
            cut = decoders.cut_safely(file, self._sizes)
        cut.path = source.path
        return cut


class Scorer(Cutter):
    """Also runs the models. A picture that one of them finds ungradable goes to no other."""

    def __init__(self, estimators: Sequence[Estimator], device: str, cores: int) -> None:
        super().__init__(estimators, cores)
        device = choose_device(device)
        judges_first = sorted(estimators, key=lambda estimator: not estimator.judges)
        self._models = [(estimator, estimator.open(device)) for estimator in judges_first]
        self._batch = batch_size(self._sizes[-1], device)
        self._schema = result_schema(estimators)

    def table(self, sources: Sequence[Source | Cut]) -> pa.Table:
        """One row per source, in order. A source may have been cut elsewhere."""
        return to_table(self._in_batches(self._rows, sources, self._batch), self._schema)

    def _rows(self, sources: Sequence[Source | Cut]) -> list[Row]:
        cuts = list(map(self._cut, sources))
        rows = [_outcome(cut, cut.status, cut.reason) for cut in cuts]
        with self._core:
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


def _outcome(cut: Cut, status: str, reason: str | None) -> Row:
    texts = cut.identity._asdict() | {"status": status, "reason": reason}
    return {name: text and files.printable(text) for name, text in texts.items()}
