"""Diagnoses and self-reports, from a biobank's list fields or from a table of events."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dart.cohorts import list_cells
from dart.cohorts.conditions import BITS, REPORTABLE, STROKE, bits_of, is_code
from dart.cohorts.fields import Field
from dart.errors import InputError
from dart.tables.cells import MISSING, identifier
from dart.tables.table import ID_NAMES
from dart.tables.wide_tables import Batch, WideTable, distinct, each

HOSPITAL = -1
LIST_FIELDS = ("icd10", "icd10_dates", *REPORTABLE)
_CODE_NAMES = (
    "code",
    "icd10",
    "icd-10",
    "icd10_code",
    "icd-10_code",
    "icd_code",
    "diag_icd10",
    "icd",
)
_DATE_NAMES = ("date", "event_date", "diagnosis_date", "epistart", "admidate")


class Events(NamedTuple):
    """Only those that show one of dart's conditions. `days` are text until all are read."""

    rows: np.ndarray
    bits: np.ndarray
    visits: np.ndarray  # at which it was self-reported, or HOSPITAL
    days: np.ndarray


def joined(pieces: list[Events]) -> Events:
    none = in_hospital(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, object))
    return Events(*(np.concatenate(columns) for columns in zip(none, *pieces, strict=True)))


def shows_stroke(name: str) -> bool:
    return name.endswith("stroke_date")


def in_batch(batch: Batch, fields: Mapping[str, Field]) -> Events:
    """Rows are numbered within the batch."""
    groups: dict[tuple[str, int], dict[int, pa.Array]] = {}
    for column, field in fields.items():
        groups.setdefault((field.name, field.visit or 0), {})[field.array] = batch[column]
    pieces = []
    for (name, visit), columns in groups.items():
        if name == "icd10_dates":
            continue
        found = list_cells.entries(columns) if name in LIST_FIELDS else None
        if found is None:
            days = each(columns[min(columns)], str)
            rows = np.flatnonzero(
                each(columns[min(columns)], lambda cell: cell.lower() not in MISSING, bool)
            )
            pieces.append(in_hospital(rows, np.full(len(rows), BITS[STROKE]), days[rows]))
            continue
        bits = each(found.texts, partial(bits_of, name), np.int64)
        rows, places, bits = found.rows[bits > 0], found.places[bits > 0], bits[bits > 0]
        if name in REPORTABLE:
            pieces.append(
                Events(rows, bits, np.full(len(rows), visit), np.full(len(rows), "", object))
            )
        else:
            dates = list_cells.entries(groups["icd10_dates", visit])
            pieces.append(
                in_hospital(rows, bits, each(list_cells.texts_at(dates, rows, places), str))
            )
    return joined(pieces)


def read_events(path: str) -> tuple[Events, np.ndarray]:
    """A table's events, and the identifiers that their rows number."""
    table = WideTable(path, ID_NAMES)
    code = table.find(*_CODE_NAMES) or table.need("code")
    date = table.find(*_DATE_NAMES) or table.need("date")
    pieces, people, has_codes = [], dict[str, int](), False
    for batch in table.batches([code, date]):
        rows = each(
            batch[table.key],
            lambda cell: people.setdefault(identifier(cell), len(people)),
            np.int64,
        )
        found = list_cells.entries({0: batch[code]})
        has_codes = has_codes or any(map(is_code, distinct(found.texts)[0]))
        bits = each(found.texts, partial(bits_of, "icd10"), np.int64)
        lines = found.rows[bits > 0]
        pieces.append(in_hospital(rows[lines], bits[bits > 0], each(batch[date].take(lines), str)))
    if not has_codes:
        raise InputError(f"{table.path}: the column {code!r} holds no ICD-10 code, such as I63.9")
    return joined(pieces), np.array(list(people), object)


def in_hospital(rows: np.ndarray, bits: np.ndarray, days: np.ndarray) -> Events:
    return Events(rows, bits, np.full(len(rows), HOSPITAL), days)
