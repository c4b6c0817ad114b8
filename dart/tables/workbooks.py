"""Excel and OpenDocument workbooks. Sheets with the same header are one table."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from dart.errors import InputError
from dart.storage import files
from dart.tables import rows
from dart.tables.cells import as_text, bare, plain
from dart.tables.rows import Layout, Row
from dart.tables.text_files import no_header


def read_sheets(path: str) -> dict[str, list[Row]]:
    """The filled rows of each sheet that has any."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            book = CalamineWorkbook.from_filelike(io.BytesIO(files.read(path)))
            cells = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from error
    sheets = {
        name: list(filter(rows.is_filled, (list(map(as_text, row)) for row in sheet)))
        for name, sheet in cells.items()
    }
    return {name: sheet for name, sheet in sheets.items() if sheet}


class Workbook:
    def __init__(self, path: str, keys: Sequence[str], fits: Callable[[Row], bool]) -> None:
        """`fits` tells from its column names whether a sheet could be the table wanted."""
        self.metadata: dict[bytes, bytes] = {}
        sheets, layouts, self._bodies = read_sheets(path), {}, {}
        for name, sheet in sheets.items():
            if (place := rows.header_place(sheet, keys)) is not None:
                layouts[name] = Layout(path, sheet[place], keys, sheet[:place])
                self._bodies[name] = sheet[place + 1 :]
        if not layouts:
            raise no_header(path, keys)
        fitting = [name for name, one in layouts.items() if fits(list(map(plain, one.header)))]
        first, *others = chosen = fitting or list(layouts)
        self._layouts = {name: layouts[name] for name in chosen}
        self.header = layouts[first].header
        for name in others:
            if not layouts[first].has_header(layouts[name].header):
                raise InputError(
                    f"{path}: the sheets {first!r} and {name!r} could each be the table, and have "
                    "other columns: keep one, or give them the same header"
                )
        for name, layout in self._layouts.items():
            for example in self._bodies[name][:1]:
                layout.refuse_rows_above(example)
                for other in sheets.keys() - layouts.keys():
                    if layout.resembles(sheets[other][0], example):
                        raise InputError(
                            f"{path}: the sheet {other!r} seems to go on from {name!r}: "
                            "give it the same header, or remove it"
                        )

    def columns(self, places: Sequence[int]) -> Iterator[list[pa.Array]]:
        for name, layout in self._layouts.items():
            names = list(map(bare, layout.header))
            own = [
                place if layout.header == self.header else names.index(wanted)
                for place, wanted in ((n, bare(self.header[n])) for n in places)
            ]
            body = ((f"sheet {name!r}", row) for row in self._bodies[name])
            yield replace(layout).columns(body, own)
