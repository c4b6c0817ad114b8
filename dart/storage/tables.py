"""Read tables as people save them: CSV in any dialect, Excel or Parquet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from dart.errors import InputError
from dart.storage import files

_WORKBOOKS = (".xlsx", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", *_WORKBOOKS)
_HEADER_ROWS = 20
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
# Spreadsheets run text that starts like this as a formula. Exports put a quote before it.
FORMULA_START = r"[=+\-@\t\r]"
_GUARD = re.compile(f"^'(?={FORMULA_START})")


@dataclass(frozen=True)
class Table:
    """Columns of text, so that 007 stays 007. Names are matched in any letter case."""

    path: str
    columns: dict[str, list[str]]
    metadata: dict[bytes, bytes] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return _plain(name) in self.columns

    def text(self, name: str) -> list[str]:
        if name not in self:
            raise InputError(
                f"{self.path} has no column {name!r}; it has {', '.join(list(self.columns)[:30])}"
            )
        return self.columns[_plain(name)]

    def numbers(self, name: str) -> np.ndarray:
        """Floats, NaN where a cell is empty. A decimal comma reads as a point."""
        cells = self.text(name)
        commas = [cell for cell in cells if "," in cell]
        if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
            raise InputError(
                f"{self.path}: the comma in {commas[0]!r} (column {name!r}) could mark decimals "
                "or thousands; write the numbers with a decimal point and no grouping"
            )
        return np.array([self._number(cell, name) for cell in cells], float)

    def paths(self, name: str) -> list[str]:
        """Full paths, where relative ones start from the table's own folder."""
        cells, folder = self.text(name), files.parent(self.path)
        if "" in cells:
            raise InputError(f"{self.path}: data row {cells.index('') + 1} has no {name}")
        return [files.absolute(cell.replace("\\", "/"), folder) for cell in cells]

    def _number(self, cell: str, name: str) -> float:
        if cell.lower() in _MISSING:
            return np.nan
        try:
            return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise InputError(f"{self.path}: {cell!r} in column {name!r} is not a number") from None


def read_table(path: str, key: str) -> Table:
    """Read a table whose header is the first row that names the column `key`."""
    data = files.read(path)
    if path.lower().endswith(".parquet"):
        table = _parquet(path, data)
        table.text(key)
        return table
    readings = _sheets(path, data) if path.lower().endswith(_WORKBOOKS) else _dialects(path, data)
    try:
        for reading in readings:
            rows = ([_cell(value) for value in row] for row in reading)
            filled = (row for row in rows if any(row))
            for header in islice(filled, _HEADER_ROWS):
                if key in map(_plain, header):
                    return Table(path, _columns(path, header, list(filled)))
    except csv.Error as error:
        raise InputError(f"{path} is not a readable table: {error}") from error
    raise InputError(f"{path} has no column {key!r} in its first {_HEADER_ROWS} rows")


def _dialects(path: str, data: bytes) -> Iterable[Iterable[Sequence[object]]]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8' or .xlsx") from None
    return (
        csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        for delimiter in ",;\t|"
    )


def _sheets(path: str, data: bytes) -> Iterable[Iterable[Sequence[object]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [book.get_sheet_by_name(name).to_python() for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from error


def _parquet(path: str, data: bytes) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        flat = [item.name for item in file.schema_arrow if not pa.types.is_nested(item.type)]
        columns = file.read(flat).to_pydict()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file") from error
    text = {_plain(name): [_cell(value) for value in values] for name, values in columns.items()}
    return Table(path, text, file.schema_arrow.metadata or {})


def _columns(path: str, header: list[str], rows: list[list[str]]) -> dict[str, list[str]]:
    names = [_plain(name) for name in header]
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"{path} has two columns named {name!r}")
    for number, row in enumerate(rows, 1):
        if any(row[len(names) :]):
            raise InputError(f"{path}: data row {number} has more cells than the header")
    rows = [row for row in rows if row != header]  # joined files repeat it
    return {
        name: [row[index] if index < len(row) else "" for row in rows]
        for index, name in enumerate(names)
        if name
    }


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else _GUARD.sub("", str(value).strip())


def _plain(name: str) -> str:
    return name.strip().lower()
