"""Finished rows, kept in immutable files so that a rerun repeats only unfinished work."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import groupby
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dart.resources import in_threads
from dart.scoring.estimators import Estimator
from dart.scoring.inputs import key
from dart.storage import files, formats
from dart.storage.local import UNFINISHED, File
from dart.tables.columns import to_column

FORMAT_VERSION = 1
# Raise this when decoding, cropping or measuring changes what a photograph gives.
_METHODS_VERSION = 2
_KEY = "__key__"
_READERS = 8


def provenance(estimators: Sequence[Estimator]) -> dict[str, Any]:
    """What a table records about its making. The fingerprint covers all that moves a value."""
    weights = [
        {"model": one.name, "hash": one.hash, "columns": [*one.columns]} for one in estimators
    ]
    decisive = [_METHODS_VERSION, weights, [one.options for one in estimators]]
    fingerprint = sha256(json.dumps(decisive).encode()).hexdigest()[:16]
    record = formats.header("scores", FORMAT_VERSION)
    return record | {"fingerprint": fingerprint, "weights": weights}


class Parts:
    """The parts under one fingerprint. Any number of workers may add to them at once."""

    def __init__(self, root: str, estimators: Sequence[Estimator]) -> None:
        self.root = root
        self.folder = files.join(root, provenance(estimators)["fingerprint"])

    def add(self, sources: Sequence[File], rows: pa.Table) -> None:
        keys = to_column([key(source) for source in sources], pa.string())
        self._write(rows.append_column(_KEY, keys))

    def _write(self, part: pa.Table) -> None:
        path = files.join(self.folder, f"{uuid4().hex}.parquet")
        with files.store(path).writing(path) as file:
            pq.write_table(part, file)

    def _keys_by_part(self) -> dict[str, list[str]]:
        found = files.walk(self.folder)
        paths = sorted(file.path for file in found if file.path.endswith(".parquet"))
        return dict(zip(paths, in_threads(_keys, paths, threads=_READERS), strict=True))

    def index(self) -> dict[str, tuple[str, int]]:
        """The part and row of every finished file's key. Work done twice counts once."""
        parts = self._keys_by_part().items()
        return {name: (path, row) for path, keys in parts for row, name in enumerate(keys)}

    def keep_only(self, sources: Sequence[File], telling: str | None = None) -> set[str]:
        """Erase every other file's row, and whatever a killed writer left half written.

        Gives what the erased rows held in the column `telling`.
        """
        store, wanted, erased = files.store(self.folder), set(map(key, sources)), set[str]()
        for path, keys in self._keys_by_part().items():
            stay = np.array([name in wanted for name in keys], bool)
            if not stay.all():
                part = _read(path)
                erased.update(
                    part[telling].filter(~stay).drop_null().to_pylist() if telling else ()
                )
                if stay.any():
                    self._write(part.filter(stay))
            if not (keys and stay.all()):
                store.remove(path)
        for file in list(store.walk(self.folder)):
            if file.path.endswith(UNFINISHED):
                store.remove(file.path)
        return erased

    def others(self) -> set[str]:
        """The folders of parts that other weights or options left beside these."""
        found = (file.path.rpartition("/") for file in files.walk(self.root))
        folders = {folder for folder, _, name in found if name.endswith(".parquet")} - {self.folder}
        return {one for one in folders if re.fullmatch("/[0-9a-f]{16}", one[len(self.root) :])}

    def drop_others(self) -> None:
        for folder in self.others():
            files.remove_folder(folder)

    def gather(self, sources: Sequence[File], rows_at_once: int) -> Iterator[pa.Table]:
        """The sources' rows in their order, a bounded number at a time."""
        index = self.index()
        for start in range(0, len(sources), rows_at_once):
            places = [index[key(source)] for source in sources[start : start + rows_at_once]]
            yield _rows_at(places)


def _keys(path: str) -> list[str]:
    """A damaged part holds no finished work, so its files are scored again."""
    with files.store(path).reading(path) as file, suppress(pa.ArrowInvalid):
        return pq.ParquetFile(file).read([_KEY], use_threads=False)[_KEY].to_pylist()
    return []


def _read(path: str) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(files.read(path))).read(use_threads=False)


def _rows_at(places: list[tuple[str, int]]) -> pa.Table:
    runs: list[tuple[str, int, int]] = []
    # Neighbours in the list are mostly neighbours in a part, so they are cut out together.
    for (path, _), run in groupby(enumerate(places), lambda at: (at[1][0], at[1][1] - at[0])):
        rows = [row for _, (_, row) in run]
        runs.append((path, rows[0], len(rows)))
    by_part: dict[str, list[int]] = {}
    for number, (path, _, _) in enumerate(runs):
        by_part.setdefault(path, []).append(number)

    def cut(path: str) -> dict[int, pa.Table]:
        part = _read(path)
        pieces = {number: part.slice(*runs[number][1:]) for number in by_part[path]}
        # A slice keeps its whole part in memory, so it is copied out.
        return {
            number: pa.table(
                [pa.concat_arrays(c.chunks) for c in piece.columns], schema=part.schema
            )
            for number, piece in pieces.items()
        }

    cuts = in_threads(cut, by_part, threads=_READERS)
    pieces = {number: piece for of_part in cuts for number, piece in of_part.items()}
    return pa.concat_tables(pieces[n] for n in range(len(runs))).drop_columns(_KEY).combine_chunks()
