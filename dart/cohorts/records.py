"""A participant table, reduced to what choosing a cohort needs."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dart.cohorts import events as event_lists
from dart.cohorts import identifiers
from dart.cohorts.conditions import COMORBIDITIES, REPORTABLE
from dart.cohorts.events import LIST_FIELDS, Events, shows_stroke
from dart.cohorts.fields import NUMBERS, Field, field_of, standard
from dart.errors import InputError
from dart.tables.cells import identifier, plain
from dart.tables.dates import to_dates
from dart.tables.table import ID_NAMES
from dart.tables.wide_tables import WideTable, distinct, each, joined

# UK Biobank's marks for an event whose date is not known.
_PLACEHOLDERS = np.array(
    ["1900-01-01", "1901-01-01", "1902-02-02", "1903-03-03", "1909-09-09", "2037-07-07"], "M8[D]"
)
_DATES = ("date", "death_date", "lost_date")
NO_DAY = np.datetime64("NaT", "D")


class Records:
    """Arrays with one entry per participant, in the table's order."""

    def __init__(self, path: str, also: Sequence[str], events: str | None) -> None:
        """`also` names further columns to keep."""
        table = WideTable(path, ID_NAMES)
        self.path = table.path
        fields = {column: field_of(column) for column in table.names if column}
        self.names = {field.name for field in fields.values()}
        self.is_biobank = any(field.visit is not None for field in fields.values())
        for name in also:
            if variable(name) not in self.names and variable(name) not in COMORBIDITIES:
                table.need(name)
        if "icd10" in self.names:
            self.require("icd10_dates")
        wanted = {*NUMBERS, *COMORBIDITIES, "visit", *map(variable, also)}
        self._read(table, {c: field for c, field in fields.items() if field.name in wanted})
        identifiers.refuse_repeats(self.ids, self.path)
        self._read_dates()
        self.has_diagnoses = "icd10" in self.names or events is not None
        self.has_strokes = self.has_diagnoses or any(map(shows_stroke, self.names))
        self.strangers = self._add_events(events) if events else 0

    def require(self, name: str, advice: str = "") -> None:
        if name not in self.names:
            raise InputError(
                f"{self.path} has no column {name!r} (UK Biobank field {NUMBERS[name]}){advice}"
            )

    def can_derive(self, condition: str) -> bool:
        reported = (condition in REPORTABLE[name] for name in REPORTABLE if name in self.names)
        return self.has_diagnoses or any(reported)

    def texts(self, name: str, visits: np.ndarray, carried: bool = False) -> np.ndarray:
        """Each participant's cell for their visit, or if `carried`, their latest by then."""
        found = np.full(len(self.ids), "", object)
        for field in sorted((f for f in self._cells if f.name == name), key=lambda f: f.visit or 0):
            values = each(self._cells[field], lambda cell: standard(name, cell, self.is_biobank))
            since = visits - (visits if field.visit is None else field.visit)
            applies = since >= 0 if carried else since == 0
            found = np.where(applies & (values != ""), values, found)
        return found

    def visit_dates(self) -> dict[int, np.ndarray]:
        dates = {
            field.visit or 0: days for field, days in self._days.items() if field.name == "date"
        }
        return dict(sorted(dates.items()))

    def follow_up_ends(self) -> np.ndarray:
        """NaT while it goes on. An end of unknown date counts as long past."""
        ends = [days for field, days in self._days.items() if field.name != "date"]
        return np.fmin.reduce([np.full(len(self.ids), NO_DAY), *ends])

    def _read(self, table: WideTable, fields: dict[str, Field]) -> None:
        if len(set(fields.values())) < len(fields):
            same = [c for c in fields if list(fields.values()).count(fields[c]) > 1]
            raise InputError(f"{self.path}: the columns {same[0]!r} and {same[1]!r} hold one thing")
        listed = {c: f for c, f in fields.items() if f.name in LIST_FIELDS or shows_stroke(f.name)}
        single = [table.key, *(column for column in fields if column not in listed)]
        batches, pieces, start = [], [], 0
        for batch in table.batches(list(fields)):
            piece = event_lists.in_batch(batch, listed)
            pieces.append(piece._replace(rows=piece.rows + start))
            batches.append({column: batch[column] for column in single})
            start += len(batch[table.key])
        columns = joined(batches)
        self.ids = each(columns[table.key], identifier)
        self._cells = {fields[column]: columns[column] for column in single[1:]}
        self.events: Events = event_lists.joined(pieces)

    def _read_dates(self) -> None:
        """All at once, so that any one of them can settle the order of day and month."""
        fields = [field for field in self._cells if field.name in _DATES]
        columns = [
            *(self._cells[field] for field in fields),
            pa.array(self.events.days, pa.string()),
        ]
        *own, event_days = np.split(
            _days(pa.concat_arrays(columns), self.path),
            np.cumsum([len(c) for c in columns[:-1]]).astype(int),
        )
        self._days = {
            field: _known(days)
            if field.name == "date"
            else np.where(np.isin(days, _PLACEHOLDERS), _PLACEHOLDERS[0], days)
            for field, days in zip(fields, own, strict=True)
        }
        event_days = _known(event_days)
        for visit, days in self.visit_dates().items():
            reported = self.events.visits == visit
            event_days[reported] = days[self.events.rows[reported]]
        self.events = self.events._replace(days=event_days)

    def _add_events(self, path: str) -> int:
        """Gives how many of that table's participants are not in this one."""
        events, people = event_lists.read_events(path)
        places = identifiers.places_among(self.ids, people, self.path, path)
        rows, days = places[events.rows], _known(_days(pa.array(events.days, pa.string()), path))
        known = rows >= 0
        added = event_lists.in_hospital(rows[known], events.bits[known], days[known])
        self.events = Events(*map(np.concatenate, zip(self.events, added, strict=True)))
        return int((places < 0).sum())


def variable(column: str) -> str:
    """dart's name for a column that the user names."""
    return field_of(plain(column)).name


def _days(cells: pa.Array, path: str) -> np.ndarray:
    texts, places = distinct(cells)
    return to_dates(texts, path)[places]


def _known(days: np.ndarray) -> np.ndarray:
    return np.where(np.isin(days, _PLACEHOLDERS), NO_DAY, days)
