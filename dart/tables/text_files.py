"""Delimited text, read so that a stray quote or a cut cannot take rows with it."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, islice
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from dart.errors import InputError
from dart.resources import cores
from dart.storage import files
from dart.tables import rows
from dart.tables.cells import as_text
from dart.tables.columns import to_column
from dart.tables.rows import Layout, Row

MOST_CHARACTERS = 16_000_000  # in a line, or in a cell of several lines
_SAMPLE, _BLOCK = 2**20, 2**23
_OPEN_CELL, _MOST_WRAPPED = re.compile(r'(^|[,;\t|])"[^"]*\Z'), 1000
_OPENERS: dict[str, Any] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}
csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS))


class TextFile:
    def __init__(self, path: str) -> None:
        self.path, self._encoding = path, "utf-8"
        with self._bytes() as file:
            while (
                sample := file.read(_SAMPLE) + file.readline(MOST_CHARACTERS)
            ) and sample.isascii():
                pass
        if sample:
            from bs4 import UnicodeDammit

            whole = sample.ljust(len(sample) + len(sample) % 2)  # UTF-16 comes in pairs
            found = UnicodeDammit(whole, user_encodings=["utf-8", "windows-1252"])
            self._encoding = str(found.original_encoding)

    @contextmanager
    def _bytes(self) -> Iterator[Any]:
        opener = _OPENERS.get(self.path.lower().rpartition(".")[2], nullcontext)
        with files.store(self.path).reading(self.path) as stored, opener(stored) as file:
            try:
                yield file
            except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
                raise InputError(f"{self.path} is damaged or cut short ({error})") from error
            except UnicodeDecodeError as error:
                raise InputError(
                    f"{self.path} is damaged, or mixes {self._encoding} with another encoding"
                ) from error

    @contextmanager
    def open(self) -> Iterator[Lines]:
        with self._bytes() as file:
            yield Lines(self.path, io.TextIOWrapper(file, self._encoding))


class Lines:
    """Text in whole lines, each with its line break."""

    def __init__(self, path: str, text: TextIO) -> None:
        self._path, self._text = path, text
        self.last_is_open = False  # whether the file has ended without a line break

    def __iter__(self) -> Iterator[str]:
        return iter(self.block, "")

    def block(self, size: int = 0) -> str:
        """That many characters, and the rest of their line."""
        start, rest = self._text.read(size), self._text.readline(MOST_CHARACTERS)
        if len(rest) == MOST_CHARACTERS:
            raise InputError(f"{self._path} has a line of over {MOST_CHARACTERS:,} characters")
        text = (start + rest).replace("\ufeff", "").removesuffix("\x1a")
        if "\0" in text:
            raise InputError(f"{self._path} is damaged, or is not text: it holds zero bytes")
        if text and not text.endswith("\n"):
            self.last_is_open, text = True, text + "\n"
        return text


class TextTable:
    def __init__(self, path: str, keys: Sequence[str]) -> None:
        self.path, self._file, self._keys = path, TextFile(path), keys
        self.metadata: dict[bytes, bytes] = {}
        with self._file.open() as lines:
            start = list(islice(_records(lines), rows.HEADER_ROWS + 1))
        texts = [line for _, line in start]
        self._delimiter, found, place = self._dialect(texts)
        self._titles, self.header, self._skip = found[:place], found[place], start[place][0]
        if texts[place].count('"') % 2 and _OPEN_CELL.search(texts[place]):
            raise InputError(f"{path}: a quote is left open in the header line")
        self._is_spaced = self._delimiter + " " in texts[place]
        for first, text in zip(found[place + 1 : place + 2], texts[place + 1 :], strict=False):
            # R's write.table gives no heading to its quoted row names.
            is_quoted = texts[place][0] == text[0] == '"'
            if is_quoted and len(first) == len(self.header) + 1 and first[-1] and self.header[-1]:
                self.header = ["", *self.header]
            self._layout().refuse_rows_above(first)

    def _dialect(self, lines: list[str]) -> tuple[str, list[Row], int]:
        """The delimiter, the lines' cells, and the header's place."""
        for delimiters in rows.DELIMITERS, " ":
            readings = []
            for delimiter in delimiters:
                found = [split(line, delimiter) for line in lines]
                if (place := rows.header_place(found, self._keys)) is not None:
                    readings.append((delimiter, found, place))
            if readings:
                # Of joined files, the first counts. A title that names a key is narrow.
                least = min(3, max(len(found[place]) for _, found, place in readings))
                return min(
                    (one for one in readings if len(one[1][one[2]]) >= least),
                    key=lambda one: (one[2], -len(one[1][one[2]]), sum(map(len, one[1]))),
                )
        raise no_header(self.path, self._keys)

    def _layout(self) -> Layout:
        return Layout(self.path, self.header, self._keys, self._titles)

    def columns(self, places: Sequence[int]) -> Iterator[list[pa.Array]]:
        layout, done = self._layout(), self._skip
        with self._file.open() as lines:
            for _ in islice(lines, done):
                pass
            while block := lines.block(_BLOCK):
                if regular := self._regular(block, layout, places):
                    done += len(regular[0])
                    yield regular
                else:
                    reader = _CarefulReader(layout, self._delimiter, self._is_spaced, done)
                    yield layout.columns(reader.rows(block, lines), places)
                    done = reader.done

    def _regular(self, block: str, layout: Layout, places: Sequence[int]) -> list[pa.Array] | None:
        """By Arrow, which is faster, if every line proves to be exactly one row of data."""
        if '"' in block and (block.count('"') % 2 or self._delimiter + ' "' in block):
            return None
        key, *wanted = (str(layout.order[place]) for place in (layout.key, *places))
        needed, data = list(dict.fromkeys([key, *wanted])), block.encode()
        with suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    column_names=list(map(str, range(len(self.header)))),
                    block_size=len(data) // min(cores(), 4) + _SAMPLE,
                ),
                arrow_csv.ParseOptions(delimiter=self._delimiter),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(needed, pa.string()),
                    include_columns=needed,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
            if len(table) == block.count("\n") and self._are_keys(table[key].combine_chunks()):
                return [table[name].combine_chunks() for name in wanted]
        return None

    def _are_keys(self, cells: pa.Array) -> bool:
        """Not blanks, and not the cells of a repeated header."""
        headings = pc.is_in(cells, to_column(self.header, pa.string()))
        numbered = pc.match_substring_regex(cells, r"\d")
        return numbered.true_count == len(cells) and not headings.true_count


class _CarefulReader:
    """Reads a block row by row, and on into later lines where a quoted cell does."""

    def __init__(self, layout: Layout, delimiter: str, is_spaced: bool, done: int) -> None:
        self._layout, self._delimiter, self._is_spaced = layout, delimiter, is_spaced
        self.done = done  # lines of the file

    def rows(self, block: str, later: Lines) -> Iterator[tuple[str, Row]]:
        end, taken = self.done + block.count("\n"), list[str]()

        def feed() -> Iterator[str]:
            for line in chain(io.StringIO(block), later):
                taken.append(line)
                yield line.strip(" \n") + "\n" if self._delimiter == " " else line

        reader = csv.reader(feed(), delimiter=self._delimiter, skipinitialspace=True)
        while self.done < end:
            where = f"line {self.done + 1}"
            try:
                row = next(reader)
                if len(taken) > 1 or (row and row[-1].endswith("\n")):
                    self._check_quotes(taken)
            except csv.Error:
                raise InputError(
                    f"{self._layout.path}, {where}: a quote is left open, or closed only in a "
                    "later row: remove it, or save the table from a spreadsheet"
                ) from None
            self.done += len(taken)
            taken.clear()
            if self.done >= end and later.last_is_open and self._is_cut(row):
                raise InputError(
                    f"{self._layout.path}, {where}: the file seems cut short, as its last row "
                    "lacks cells and a line break"
                )
            yield where, row

    def _check_quotes(self, lines: list[str]) -> None:
        """A cell may hold line breaks, but not what looks like a further row."""
        list(csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True))
        count = str.count if self._is_spaced else rows.separators
        gaps = len(self._layout.header) - 1
        if sum(count(line, self._delimiter) >= gaps for line in lines) > 1:
            raise csv.Error

    def _is_cut(self, row: Row) -> bool:
        """A footer has one cell, and a spreadsheet that drops empty cells does so throughout."""
        is_footer = len(row) == 1 and " " in row[0]
        is_short = rows.is_filled(row) and len(row) < len(rows.filled(self._layout.header))
        return is_short and not (is_footer or self._layout.has_short_rows)


def _records(lines: Lines) -> Iterator[tuple[int, str]]:
    """The filled ones, each with its last line's number. A heading may be wrapped in its cell."""
    text, count = "", 0
    for number, line in enumerate(lines, 1):
        text, count = text + line, count + 1
        if text.count('"') % 2 and _OPEN_CELL.search(text) and count < _MOST_WRAPPED:
            continue
        if text.strip(',;\t|" \n'):
            yield number, text
        text, count = "", 0
    if text:
        yield number, text


def split(line: str, delimiter: str) -> Row:
    """One line's cells, cleaned."""
    whole = line.strip(" \n").replace("\n", " ")
    return list(map(as_text, next(csv.reader([whole], delimiter=delimiter, skipinitialspace=True))))


def no_header(path: str, keys: Sequence[str]) -> InputError:
    wanted = " or ".join(map(repr, keys[:2]))
    return InputError(f"{path} has no column {wanted} in its first {rows.HEADER_ROWS} rows")
