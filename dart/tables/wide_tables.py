"""Chosen columns of a table that may be too large to hold, a batch of rows at a time."""

import csv
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from dart.errors import InputError
from dart.storage import files
from dart.tables import table as tables
from dart.tables.cells import as_text, plain, to_numbers

Batch = dict[str, pa.Array]
_BLOCK_BYTES = 2**24
_CELLS_AT_ONCE = 2**24


class WideTable:
    """Cells come as Arrow text, null where empty. Rows come in no promised order.

    `key` is the first of `keys` that the header names. Column names are in their plain form.
    """

    def __init__(self, path: str, keys: Collection[str]) -> None:
        self.path, self._keys = files.absolute(path), keys
        self.metadata: dict[bytes, bytes] = {}
        if tables.is_parquet(self.path):
            with tables.open_parquet(self.path) as file:
                self._header = file.schema_arrow.names
                self.metadata = file.schema_arrow.metadata or {}
        else:
            with tables.open_layout(self.path, keys) as layout:
                self._header, self._layout = layout.header, layout
        self.names = [plain(name) for name in self._header]
        self.key = self.find(*keys) or self.need(next(iter(keys)))

    def find(self, *names: str) -> str | None:
        return next((plain(name) for name in names if plain(name) in self.names), None)

    def need(self, name: str) -> str:
        if not (found := self.find(name)):
            raise tables.missing_column(self.path, name, self.names)
        return found

    def read(self, names: Sequence[str]) -> Batch:
        return joined(list(self.batches(names)))

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        """One or more, of the key and `names`, without empty rows or repeated headers."""
        names = list(dict.fromkeys([self.key, *map(self.need, names)]))
        tables.refuse_repeats(self.path, names, self.names)
        places = [self.names.index(name) for name in names]
        yield dict.fromkeys(names, pa.array([], pa.string()))
        for columns in (self._parquet if tables.is_parquet(self.path) else self._text)(places):
            keep = pc.fill_null(pc.not_equal(columns[0], self._header[places[0]]), True)
            if columns[0].null_count:
                keep = pc.and_(keep, np.any([column.is_valid() for column in columns], axis=0))
            whole = keep.true_count == len(keep)
            yield {
                n: one if whole else one.filter(keep) for n, one in zip(names, columns, strict=True)
            }

    def _parquet(self, places: list[int]) -> Iterator[list[pa.Array]]:
        wanted = [self._header[place] for place in places]
        with tables.open_parquet(self.path) as file:
            for batch in file.iter_batches(_CELLS_AT_ONCE // len(wanted), columns=wanted):
                yield [_as_text(batch[name]) for name in wanted]

    def _text(self, places: list[int]) -> Iterator[list[pa.Array]]:
        """Arrow parses the regular rows of a text file, and Python the rest."""
        if delimiter := self._layout.delimiter:
            odd: list[str] = []
            yield from self._regular_rows(places, odd)
            rows = list(csv.reader(odd, delimiter=delimiter, skipinitialspace=True))
        else:
            with tables.open_layout(self.path, self._keys) as layout:
                rows = list(layout.rows)
        rows = [tables.fitted(self.path, list(map(as_text, row)), len(self.names)) for row in rows]
        yield [pa.array([row[place] or None for row in rows], pa.string()) for place in places]

    def _regular_rows(self, places: list[int], odd: list[str]) -> Iterator[list[pa.Array]]:
        def set_aside(row: Any) -> str:
            odd.append(row.text)
            return "skip"

        numbers, wanted = list(map(str, range(len(self.names)))), list(map(str, places))
        reading = arrow_csv.ReadOptions(
            column_names=numbers,
            skip_rows=self._layout.lines,
            block_size=_BLOCK_BYTES,
            use_threads=False,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self._layout.delimiter,
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        )
        converting = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(wanted, pa.string()),
            include_columns=wanted,
            null_values=["", "NA"],
            strings_can_be_null=True,
        )
        with files.store(self.path).reading(self.path) as file:
            try:
                for batch in arrow_csv.open_csv(file, reading, parsing, converting):
                    yield batch.columns
            except pa.ArrowInvalid as error:
                if "UTF8" in str(error):
                    raise tables.not_utf8(self.path) from None
                if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
                    raise InputError(f"{self.path} is not a readable table: {error}") from error


def joined(batches: list[Batch]) -> Batch:
    return {name: pa.concat_arrays([batch[name] for batch in batches]) for name in batches[0]}


def distinct(column: pa.Array) -> tuple[list[str], np.ndarray]:
    """A column's different texts, cleaned, and each row's place among them."""
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    return list(map(as_text, encoded.dictionary.to_pylist())), encoded.indices.to_numpy()


def each(column: pa.Array, meaning: Callable[[str], Any], kind: Any = object) -> np.ndarray:
    """Apply `meaning` once to each different text."""
    texts, places = distinct(column)
    return np.array(list(map(meaning, texts)), kind)[places]


def numbers_of(column: pa.Array, where: str) -> np.ndarray:
    try:
        return column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        texts, places = distinct(column)
        return to_numbers(texts, where)[places]


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), "|")
    return column.cast(pa.string())
