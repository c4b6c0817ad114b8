"""Read a score table back, whichever release or program wrote it."""

import json
import re
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dart.errors import InputError
from dart.scoring.inputs import PARTS_SUFFIX
from dart.scoring.manifests import eye_of
from dart.scoring.output import PROVENANCE
from dart.scoring.parts import FORMAT_VERSION
from dart.storage import files, formats
from dart.tables import table as tables
from dart.tables.cells import identifier, plain
from dart.tables.wide_tables import WideTable, each, numbers_of


class ScoreTable:
    """Rows are numbered as they are read, the same way in every column."""

    def __init__(self, path: str) -> None:
        self._table = table = WideTable(path, tables.ID_NAMES)
        self.path = table.path
        self.provenance = formats.in_metadata(table.metadata) or self._beside()
        formats.refuse_newer(self.provenance, FORMAT_VERSION, self.path)
        present = [name for name in ("path", "eye", "visit", "status") if name in table.names]
        columns = table.read(present)
        blank = pa.nulls(len(columns[table.key]), pa.string())
        self.participants = each(columns[table.key], identifier)
        self.paths = each(columns.get("path", blank), str)
        self.eyes = each(columns.get("eye", blank), lambda cell: eye_of(self.path, cell))
        self.visits = each(columns.get("visit", blank), identifier)
        self.is_ok = each(
            columns.get("status", blank), lambda cell: cell.lower() in ("ok", ""), bool
        )

    def __contains__(self, name: str) -> bool:
        return bool(self._table.find(name, f"{name}_0"))

    @cached_property
    def weights(self) -> dict[str, dict[str, Any]]:
        """The model and hash behind each column, where the table says."""
        return {name: one for one in self.provenance.get("weights", []) for name in one["columns"]}

    def numbers(self, names: list[str]) -> np.ndarray:
        """One column per name, NaN where a row has no value."""
        batches = [
            np.column_stack(
                [numbers_of(batch[plain(n)], f"{self.path}, column {n!r}") for n in names]
            )
            for batch in self._table.batches(names)
        ]
        return np.concatenate(batches)

    def vectors(self, name: str, rows: np.ndarray) -> np.ndarray:
        """A list column's values in the given rows, which are sorted and distinct."""
        if not (tables.is_parquet(self.path) and self._table.find(name)):
            pattern = re.compile(rf"{re.escape(plain(name))}_\d+")
            spread = list(filter(pattern.fullmatch, self._table.names)) or [self._table.need(name)]
            return self.numbers(spread)[rows].astype(np.float32)
        pieces, start = [], 0
        with tables.open_parquet(self.path) as file:
            stored = file.schema_arrow.names[self._table.names.index(plain(name))]
            for batch in file.iter_batches(1024, columns=[stored]):
                first, last = np.searchsorted(rows, [start, start + len(batch)])
                pieces.append(batch[stored].take(rows[first:last] - start))
                start += len(batch)
        lists = pa.concat_arrays(pieces)
        lengths = set(pc.list_value_length(lists).drop_null().unique().to_pylist())
        if len(lengths) != 1:
            raise InputError(f"{self.path}: the lists in {name!r} are missing, or differ in length")
        values = np.full((len(rows), *lengths), np.nan, np.float32)
        flat = lists.flatten().to_numpy(zero_copy_only=False)
        values[lists.is_valid().to_numpy(zero_copy_only=False)] = flat.reshape(-1, *lengths)
        return values

    def _beside(self) -> dict[str, Any]:
        """A CSV export's record lies among its parts, beside a receipt for each export."""
        root = self.path + PARTS_SUFFIX
        found = [file.path for file in files.walk(root)]
        receipt = next((path for path in found if path.endswith(".published")), None)
        record = receipt and files.join(files.parent(receipt), PROVENANCE)
        return json.loads(files.read(record)) if record in found else {}
