"""Read a list of withdrawn participants whole, or refuse it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from dart.errors import InputError
from dart.storage import files
from dart.tables import rows, suffixes
from dart.tables.cells import as_text, bare, counts_up, has_digit, identifier, is_rounded, loosely
from dart.tables.dates import looks_like_date
from dart.tables.identity import PARTICIPANT_HEADINGS, SITE_HEADINGS, identify
from dart.tables.rows import Row
from dart.tables.table import Table
from dart.tables.text_files import TextFile, split
from dart.tables.workbooks import read_sheets

_HEADINGS = set(map(bare, PARTICIPANT_HEADINGS))
_VERDICT = re.compile(r"withdr|consent|status|exclu|includ|active|remov|keep")
_REMARK = re.compile(r"reason|note|comment|type|by$")
_FILE_NAME = re.compile(r".*\.(jpe?g|png|tiff?|bmp|webp|ppm|gif|jp2|dcm|dicom)", re.IGNORECASE)
_LONG, _LONGEST = 5, 60  # other text does not equal an identifier of five characters by chance
_WORDS = re.compile(rf"\d{{{_LONG},}}"), re.compile(rf"[^\W_]{{{_LONG},}}")
_GROUPING = re.compile(r"(?<=\d)[,. '_\u2019](?=\d{3})")
_EXPONENT = re.compile(r"\d[eE]\+\d")
_ERROR = re.compile(r"#[\w/]+[!?]|#+|-?inf(inity)?", re.IGNORECASE)
_ADVICE = "keep only one column of identifiers, with one to a line"


class Listed(NamedTuple):
    people: list[str]
    sites: list[str]  # of each, or empty
    doubtful: list[str]  # other text that could be meant as identifiers


def read_list(path: str) -> Listed:
    path = files.absolute(path)
    found = [row for row in _rows(path) if rows.filled(row)]
    place = rows.header_place(found, PARTICIPANT_HEADINGS)
    cells, sites, doubtful = _bare(path, found) if place is None else _headed(path, found, place)
    people = [_person(path, cell) for cell in cells]
    if not any(people):
        raise InputError(f"{path} names nobody: leave --exclude out if nobody has withdrawn")
    return Listed(people, sites, [*doubtful, *_long_words(path, found)])


def _long_words(path: str, found: list[Row]) -> Iterator[str]:
    """Every long number or word anywhere in the list, however its digits are grouped or cut."""
    for row in found:
        for cell in row:
            if _EXPONENT.search(cell) and not identifier(cell.strip("'")).isdecimal():
                raise InputError(f"{path}: {cell[:60]!r} is no identifier: {_ADVICE}")
        texts = [cell for cell in row if not looks_like_date(cell)]
        texts += [_GROUPING.sub("", text) for text in (*texts, ",".join(texts))]
        for word in {word for text in texts for kind in _WORDS for word in kind.findall(text)}:
            yield word
            for cut in range(_LONG, min(len(word), _LONGEST) - _LONG + 1):  # two, run together
                yield from (word[:cut], word[cut:])


def _rows(path: str) -> list[Row]:
    name = path.lower()
    if name.endswith((".parquet", ".dta", *suffixes.ARCHIVES)):
        table = Table(path, PARTICIPANT_HEADINGS)
        return [table.names, *map(list, zip(*map(table.text, table.names), strict=True))]
    if name.endswith(suffixes.WORKBOOKS):
        sheets = read_sheets(path)
        # A sheet of prose is a note. Of two with identifiers, one may list those who stay.
        lists = [
            n for n, sheet in sheets.items() if any(" " not in c for r in sheet for c in r if c)
        ]
        if len(lists) > 1:
            raise InputError(
                f"{path} has the sheets {lists[0]!r} and {lists[1]!r}: keep only the withdrawn"
            )
        return sheets[lists[0]] if lists else [row for sheet in sheets.values() for row in sheet]
    with TextFile(path).open() as file:
        # R's write.table starts each row below the header with its quoted number.
        lines = [line.removeprefix(f'"{number}" ') for number, line in enumerate(file)]
    with suppress(ValueError):
        values = json.loads("".join(lines))
        if isinstance(values, list) and all(isinstance(one, str | int | float) for one in values):
            return [[as_text(value)] for value in values]
    for number, line in enumerate(lines, 1):
        if line.count('"') % 2 or line.lstrip().startswith(("{", "[", "<")):
            raise InputError(f"{path}, line {number}: a quote or bracket is in the way: {_ADVICE}")
    delimiter = _delimiter(lines)
    return [split(line, delimiter) for line in lines]


def _delimiter(lines: list[str]) -> str:
    """That of the header if there is one. A comma comes last, as it may also stand in a number."""
    start = lines[: rows.HEADER_ROWS]
    if not any(bare(line) in _HEADINGS for line in start):  # which would be the only heading
        for mark in "\t;|, ":
            if any(_HEADINGS & set(map(bare, split(line, mark))) for line in start):
                return mark
    text = "".join(lines)
    return next((mark for mark in "\t;|" if mark in text), ",")


def _headed(path: str, found: list[Row], place: int) -> Listed:
    """The column under a heading such as eid."""
    header = found[place]
    key = rows.key_place(header, PARTICIPANT_HEADINGS) or 0
    body = [row for row in found[place + 1 :] if rows.filled(row) != rows.filled(header)]
    for row in body:
        if rows.filled(row[len(header) :]) or _HEADINGS & set(
            map(bare, row[:key] + row[key + 1 :])
        ):
            raise InputError(f"{path}: the row {','.join(row)[:60]!r} does not fit the header")
    body = [row + [""] * (len(header) - len(row)) for row in body]
    columns = [[row[n] for row in body] for n in range(len(header))]
    doubtful = [
        cell for row in found[: place + 1] for cell in rows.filled(row) if not looks_like_date(cell)
    ]
    is_numbering = bare(header[key]) == "id" and counts_up(columns[key])
    for number, (heading, column) in enumerate(zip(map(bare, header), columns, strict=True)):
        if number == key:
            continue
        if is_numbering or (heading in _HEADINGS and heading != "id"):
            doubtful += column
        kinds = {"date" if looks_like_date(cell) else cell.lower() for cell in column}
        if _VERDICT.search(heading) and not _REMARK.search(heading) and len(kinds) > 1:
            raise InputError(
                f"{path}: the column {header[number]!r} suggests that not everyone listed has "
                "withdrawn: keep only those who have, without that column"
            )
    site = rows.key_place(header, SITE_HEADINGS)
    return Listed(columns[key], [""] * len(body) if site is None else columns[site], doubtful)


def _bare(path: str, found: list[Row]) -> Listed:
    """Every cell of a column or a line, less dates and remarks beside the identifiers."""
    if found and len(found[0]) == 2 and not found[0][0]:  # a saved vector, under its row labels
        found = [row[1:] for row in found[found[0][1] == "0" :]]  # pandas calls the column 0
    lines = []
    for number, row in enumerate(found):
        is_wider = len(rows.filled(row)) > len(rows.filled(found[-1]))
        if not number and is_wider and not has_digit(row[0]):
            continue  # a title
        cells = [cell for cell in rows.filled(row) if not looks_like_date(cell)] or rows.filled(row)
        numbered = [cell for cell in cells if has_digit(cell) and " " not in cell]
        words = "".join(cells[:1]).split()
        if len(cells) == 1 and len(words) == 2 and words[0] == words[1]:  # PLINK's family and self
            numbered = words[:1]
        lines.append(list(dict.fromkeys(numbered or cells)))
    if sum(len(line) > 1 and has_digit(line[0]) for line in lines) > 1:
        raise InputError(f"{path} has several columns: name one 'participant', or keep only that")
    people = [cell for line in lines for cell in line]
    rest = {cell for row in found for cell in row if not looks_like_date(cell)} - set(people)
    return Listed(people, [""] * len(people), sorted(rest))


def _person(path: str, cell: str) -> str:
    cell = cell.strip("'")
    if is_rounded(cell):
        raise InputError(f"{path}: {cell!r} has lost digits: save the identifiers as text")
    if not identifier(cell) or _ERROR.fullmatch(cell):
        raise InputError(
            f"{path} has a row whose identifier is {cell or 'empty'}: mend or delete it"
        )
    if _FILE_NAME.fullmatch(cell):
        return identify(cell).participant or cell
    return "" if bare(cell) in _HEADINGS or not loosely(cell) else identifier(cell)
