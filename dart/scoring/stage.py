"""The scoring stage: photographs in, rows out. Ray or a plain loop may call it."""

import threading
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import pyarrow as pa

from dart.errors import UnreadableError, UnusableImageError
from dart.images.decode import MAX_BYTES
from dart.images.photograph import Photograph
from dart.models.runtime import choose_device
from dart.resources import in_threads
from dart.scoring.estimators import OUTCOME, Estimator
from dart.scoring.inputs import Source
from dart.storage import files
from dart.storage.columns import to_table
from dart.storage.local import File

Row = dict[str, Any]
_GPU_BATCH_PIXELS = 32 * 224 * 224
_WAITING_THREADS = 24


def result_schema(estimators: Sequence[Estimator]) -> pa.Schema:
    columns = [column for estimator in estimators for column in estimator.columns.items()]
    return pa.schema([*((name, pa.string()) for name in OUTCOME), *columns])


class Scorer:
    def __init__(self, estimators: Sequence[Estimator], device: str, threads: int) -> None:
        device = choose_device(device)
        self._models = [(estimator, estimator.open(device)) for estimator in estimators]
        self._schema = result_schema(estimators)
        largest = max(estimator.size for estimator in estimators)
        self._batch = max(1, _GPU_BATCH_PIXELS // largest**2) if device == "cuda" else 1
        self._threads = threads
        self._core = threading.Semaphore(threads)

    def __call__(self, sources: Sequence[Source]) -> pa.Table:
        """One row per source, in order. A failing store raises; only bytes make a bad row."""
        batches = [sources[n : n + self._batch] for n in range(0, len(sources), self._batch)]
        # Further threads wait on the network, while the semaphore holds computing to our cores.
        remote = any(
            isinstance(source, File) and files.is_remote(source.path) for source in sources
        )
        threads = self._threads + _WAITING_THREADS * remote
        opencv_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        try:
            scored = in_threads(self._score, batches, threads=threads)
        finally:
            cv2.setNumThreads(opencv_threads)
        return to_table([row for batch in scored for row in batch], self._schema)

    def _score(self, sources: Sequence[Source]) -> list[Row]:
        rows: list[Row] = []
        usable: list[tuple[Row, dict[int, np.ndarray]]] = []
        for source in sources:
            rows.append({"status": "ok"})
            try:
                usable.append((rows[-1], self._crops(source)))
            except UnusableImageError as error:
                rows[-1] = _failure(error)
        with self._core:
            for estimator, runtime in self._models if usable else ():
                batch = np.stack([crops[estimator.size] for _, crops in usable])
                outputs = runtime(batch)
                for index, (row, _) in enumerate(usable):
                    own = {name: values[index] for name, values in outputs.items()}
                    row.update(estimator.values(batch[index], own))
        return rows

    def _crops(self, source: Source) -> dict[int, np.ndarray]:
        if isinstance(source, File) and source.size > MAX_BYTES:
            raise UnreadableError(f"the file is over the limit of {MAX_BYTES:,} bytes")
        contents = files.read(source.path) if isinstance(source, File) else source
        with self._core:
            photograph = Photograph(contents)
            return {size: photograph.crop(size) for size in {one.size for one, _ in self._models}}


def _failure(error: UnusableImageError) -> Row:
    return {"status": error.status, "reason": files.printable(str(error))}
