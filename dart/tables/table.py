"""Read tables as people save them: CSV in any dialect, Excel or Parquet."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dart.errors import InputError
from dart.storage import files
from dart.tables.cells import as_text, plain, to_numbers

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", *_WORKBOOKS)
ID_NAMES = (
    *("participant", "eid", "participant_id", "f.eid", "participant.eid"),
    *("patient_id", "subject_id", "id"),
)
_DELIMITERS = ",;\t|"
_HEADER_ROWS = 20


@dataclass(frozen=True)
class Table:
    """Columns of text, so that 007 stays 007. Names are matched in any letter case."""

    path: str
    columns: dict[str, list[str]]
    metadata: dict[bytes, bytes] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return plain(name) in self.columns

    def text(self, name: str) -> list[str]:
        if name not in self:
            raise missing_column(self.path, name, self.columns)
        return self.columns[plain(name)]

    def numbers(self, name: str) -> np.ndarray:
        return to_numbers(self.text(name), f"{self.path}, column {name!r}")

    def paths(self, name: str) -> list[str]:
        """Full paths, where relative ones start from the table's own folder."""
        cells, folder = self.text(name), files.parent(self.path)
        if "" in cells:
            raise InputError(f"{self.path}: data row {cells.index('') + 1} has no {name}")
        return [files.absolute(cell.replace("\\", "/"), folder) for cell in cells]


class Layout(NamedTuple):
    """Where a table starts. `rows` go on from there; only text has a delimiter."""

    header: list[str]
    rows: Iterator[list[str]]
    delimiter: str
    lines: int  # of the file, up to and with the header


def read_table(path: str, key: str) -> Table:
    """Read a table whose header is the first row that names the column `key`."""
    if is_parquet(path):
        with open_parquet(path) as file:
            flat = [item.name for item in file.schema_arrow if not pa.types.is_nested(item.type)]
            values = file.read(flat).to_pydict()
        text = {plain(name): list(map(as_text, cells)) for name, cells in values.items()}
        table = Table(path, text, file.schema_arrow.metadata or {})
        table.text(key)
        return table
    with open_layout(path, [key]) as layout:
        names = [plain(name) for name in layout.header]
        refuse_repeats(path, filter(None, names), names)
        # Joined files repeat the header.
        rows = [fitted(path, row, len(names)) for row in layout.rows if row != layout.header]
    return Table(path, {name: [row[n] for row in rows] for n, name in enumerate(names) if name})


def rows_of(path: str) -> list[list[str]]:
    """Every row of a short file that need have no header."""
    if is_parquet(path):
        with open_parquet(path) as file:
            columns = [[name, *cells] for name, cells in file.read().to_pydict().items()]
        return list(_filled(zip(*columns, strict=True)))
    with _readings(path) as readings:
        every = [list(_filled(rows)) for _, rows in readings]
    return max(every, key=lambda rows: sum(map(len, rows)))


@contextmanager
def open_layout(path: str, keys: Collection[str]) -> Iterator[Layout]:
    """Find the first row that names one of the `keys`, under any delimiter or in any sheet."""
    with _readings(path) as readings:
        for delimiter, reading in readings:
            rows = _filled(reading)
            for header in islice(rows, _HEADER_ROWS):
                if any(plain(name) in keys for name in header):
                    yield Layout(header, rows, delimiter, getattr(reading, "line_num", 0))
                    return
    wanted = " or ".join(map(repr, list(keys)[:2]))
    raise InputError(f"{path} has no column {wanted} in its first {_HEADER_ROWS} rows")


def is_parquet(path: str) -> bool:
    return path.lower().endswith(".parquet")


@contextmanager
def open_parquet(path: str) -> Iterator[pq.ParquetFile]:
    with files.store(path).reading(path) as file:
        try:
            yield pq.ParquetFile(file)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path} is not a readable Parquet file") from error


def fitted(path: str, row: list[str], width: int) -> list[str]:
    """Spreadsheets drop a row's trailing empty cells, or add some."""
    if any(row[width:]):
        raise InputError(f"{path}: the row that starts {row[0]!r} has more cells than the header")
    return row[:width] + [""] * (width - len(row))


def refuse_repeats(path: str, wanted: Iterable[str], names: list[str]) -> None:
    if repeated := next((name for name in wanted if names.count(name) > 1), None):
        raise InputError(f"{path} has two columns named {repeated!r}")


def missing_column(path: str, name: str, names: Iterable[str]) -> InputError:
    return InputError(f"{path} has no column {name!r}; it has {', '.join(islice(names, 30))}")


def not_utf8(path: str) -> InputError:
    return InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8' or .xlsx")


def _filled(rows: Iterable[Iterable[object]]) -> Iterator[list[str]]:
    return (row for row in (list(map(as_text, cells)) for cells in rows) if any(row))


@contextmanager
def _readings(path: str) -> Iterator[Iterable[tuple[str, Any]]]:
    """Each way to see the file as rows, with its delimiter."""
    if path.lower().endswith(_WORKBOOKS):
        yield [("", sheet) for sheet in _sheets(path)]
        return
    with files.store(path).reading(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")

        def reading(delimiter: str) -> tuple[str, Any]:
            text.seek(0)
            return delimiter, csv.reader(text, delimiter=delimiter, skipinitialspace=True)

        try:
            yield map(reading, _DELIMITERS)
        except UnicodeDecodeError:
            raise not_utf8(path) from None
        except csv.Error as error:
            raise InputError(f"{path} is not a readable table: {error}") from error


def _sheets(path: str) -> list[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(files.read(path)))
        return [book.get_sheet_by_name(name).to_python() for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from error
