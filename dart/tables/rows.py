"""Find the header among rows of text, and account for every row below it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from dart.errors import InputError
from dart.tables.cells import bare, has_digit
from dart.tables.columns import to_column

Row = list[str]
DELIMITERS = ",;\t|"
HEADER_ROWS = 20


def is_filled(row: Row) -> bool:
    """R writes an empty row as NA in every cell."""
    return any(cell.strip() not in ("", "NA") for cell in row)


def filled(row: Row) -> Row:
    return [cell for cell in map(str.strip, row) if cell]


def key_place(row: Row, keys: Sequence[str]) -> int | None:
    """The column that has the first of these headings."""
    names = list(map(bare, row))
    return next((names.index(key) for key in map(bare, keys) if key in names), None)


def header_place(rows: Sequence[Row], keys: Sequence[str]) -> int | None:
    """The first row that names a key, unless it is a title such as 'File, export.csv'."""
    named = [n for n, row in enumerate(rows[:HEADER_ROWS]) if key_place(row, keys) is not None]
    if not named:
        return None
    first, widest = named[0], max(named, key=lambda n: len(filled(rows[n])))
    width = len(filled(rows[first]))
    return widest if width <= 2 and len(filled(rows[widest])) >= 2 * width else first


@dataclass
class Layout:
    """A table's header, and the order of the columns in the part that is being read."""

    path: str
    header: Row
    keys: Sequence[str]
    titles: Sequence[Row] = ()
    has_short_rows: bool = False
    order: list[int] = field(init=False)
    _before: Row = field(init=False, default_factory=list)

    def __post_init__(self) -> None:
        self.order = list(range(len(self.header)))

    @cached_property
    def key(self) -> int:
        return key_place(self.header, self.keys) or 0

    @cached_property
    def _names(self) -> list[str]:
        return list(map(bare, self.header))

    def has_header(self, row: Row) -> bool:
        """Whether the row names the same columns, in any order."""
        return sorted(filter(None, map(bare, row))) == sorted(filter(None, self._names))

    def resembles(self, row: Row, example: Row) -> bool:
        """Whether a row outside the table looks like one inside it."""
        if self.key >= min(len(row), len(example)):
            return False
        shapes = {_shape(one[self.key]) for one in (row, example)}
        width = len(filled(example))
        least = min(width, max(2, width // 2)) if has_digit(row[self.key]) else max(2, width)
        return len(shapes) == 1 and len(filled(row)) >= least

    def refuse_rows_above(self, first: Row) -> None:
        for row in self.titles:
            if self.resembles(row, first):
                raise InputError(
                    f"{self.path}: the row that starts {row[0][:40]!r} stands above the header: "
                    "move the header to the top"
                )

    def columns(self, rows: Iterable[tuple[str, Row]], places: Sequence[int]) -> list[pa.Array]:
        """The cells at those places. Each row comes with the words that say where it is."""
        kept = []
        for where, row in rows:
            if self._is_plain(row) or self._is_data(where, row):
                self._refuse_broken(where, row)
                cells = row + [""] * (len(self.header) - len(row))
                kept.append([cells[self.order[place]].strip() or None for place in places])
        return [to_column([row[n] for row in kept], pa.string()) for n in range(len(places))]

    def _refuse_broken(self, where: str, row: Row) -> None:
        """Two short rows that make one, of which the second does not start like a row."""
        before, self._before, width = self._before, row, len(self.header)
        is_pair = max(len(before), len(row)) < width <= len(before) + len(row) <= width + 1
        if is_pair and _shape(row[0]) != _shape(before[0]) and " " not in row[0].strip():
            raise InputError(f"{self.path}, {where}: the row above seems to go on in this one")

    @cached_property
    def _headings(self) -> set[str]:
        return set(self.header)

    def _is_plain(self, row: Row) -> bool:
        if len(row) != len(self.header):
            return False
        key = row[self.order[self.key]]
        return has_digit(key) and key not in self._headings

    def _is_data(self, where: str, row: Row) -> bool:
        """False for an empty row, and for the title and header of a joined file."""
        width, cells = len(self.header), filled(row)
        own = row if self.header[0] else row[1:]  # less a data frame's row label
        if not is_filled(own) or any(cells == filled(title) for title in self.titles):
            return False
        if key_place(row, self.keys) is not None and self._follow_header(where, row):
            return False
        if filled(row[width:]):
            raise InputError(f"{self.path}, {where}: the row has more cells than the header")
        if len(cells) == 1 < width and any(
            separators(cells[0], mark) >= width - 1 for mark in DELIMITERS
        ):
            raise InputError(f"{self.path}, {where}: the cells are not separated as in the header")
        self.has_short_rows |= len(row) < width
        return True

    def _follow_header(self, where: str, row: Row) -> bool:
        """Take the order of a repeated header. False if the row only happens to hold a heading."""
        names = list(map(bare, row))
        if self.has_header(row):
            places: dict[str, list[int]] = {}
            for place, name in enumerate(names):
                places.setdefault(name, []).append(place)
            self.order = [
                places[name].pop(0) if places.get(name) else place
                for place, name in enumerate(self._names)
            ]
            if max(self.order) < len(self.header):
                return True
        shared = set(names) & set(self._names) - {""}
        if len(shared) > 1 or key_place(row, self.keys) == self.order[self.key]:
            raise InputError(f"{self.path}, {where}: a second header has other columns")
        return False


def separators(text: str, delimiter: str) -> int:
    """Prose puts a space after its commas."""
    return text.count(delimiter) - text.count(delimiter + " ")


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell.strip()))
