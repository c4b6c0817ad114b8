"""Diagnoses, causes of death and self-reports, from a biobank's fields."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dart.population import list_cells
from dart.population.conditions import (
    BITS,
    DATED_SUBTYPES,
    REPORTABLE,
    STROKE,
    STROKE_BITS,
    UNCONFIRMED,
    bits_of,
)
from dart.population.definitions import Definition
from dart.population.fields import Field
from dart.tables.cells import MISSING
from dart.tables.table import Batch, each

DATED = -1  # in place of a visit's number, for an event that has a date of its own
HOSPITAL_FIELDS = ("icd10", "icd9")
DEATH_FIELDS = ("death_cause", "other_death_causes")
# What a derived date's source says, as a code or in words.
_SELF_REPORT_ONLY = re.compile(r"(0|50)(\.0)?|self.*only", re.IGNORECASE)
_NOT_HOSPITAL = re.compile(r"(2|12|22|20|21|30|31)(\.0)?|(death|primary care).*", re.IGNORECASE)
Groups = dict[tuple[str, int], dict[int, pa.Array]]  # by field and visit, and then by array


class Events(NamedTuple):
    """Only those that show one of dart's conditions. `days` are text until all are read."""

    rows: np.ndarray
    bits: np.ndarray
    visits: np.ndarray  # at which it was self-reported, or DATED
    days: np.ndarray


def dated(rows: np.ndarray, bits: np.ndarray, days: np.ndarray) -> Events:
    shown = bits > 0
    return Events(rows[shown], bits[shown], np.full(shown.sum(), DATED), days[shown])


def joined(pieces: list[Events]) -> Events:
    none = dated(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, object))
    return Events(*(np.concatenate(columns) for columns in zip(none, *pieces, strict=True)))


def is_stroke_date(name: str) -> bool:
    return name.endswith("stroke_date")


def holds_events(name: str) -> bool:
    is_list = name.removesuffix("_dates") in (*HOSPITAL_FIELDS, *DEATH_FIELDS, *REPORTABLE)
    return is_list or name.endswith(("stroke_date", "stroke_source"))


def in_batch(
    batch: Batch, fields: Mapping[str, Field], outcome: Definition
) -> tuple[Events, list[pa.Array]]:
    """With rows numbered within the batch. Also every date of a hospital record, as text."""
    groups: Groups = {}
    for column, field in fields.items():
        groups.setdefault((field.name, field.visit or 0), {})[field.array] = batch[column]
    pieces, hospital_days = [], []
    deaths = _texts(groups, "death_date")
    for (name, visit), columns in groups.items():
        if name not in (*HOSPITAL_FIELDS, *DEATH_FIELDS, *REPORTABLE):
            continue
        found = list_cells.entries(columns)
        system = "icd10" if name in DEATH_FIELDS else name
        bits = each(found.texts, partial(bits_of, system, chosen=outcome.codes), np.int64)
        rows, places, bits = found.rows[bits > 0], found.places[bits > 0], bits[bits > 0]
        no_days = np.full(len(rows), "", object)
        if name in REPORTABLE:
            pieces.append(Events(rows, bits, np.full(len(rows), visit), no_days))
        elif name in DEATH_FIELDS:
            fatal = bits & (STROKE_BITS | BITS[UNCONFIRMED] | outcome.bit)
            pieces.append(dated(rows, fatal, no_days if deaths is None else deaths[rows]))
        else:
            dates = list_cells.entries(groups[f"{name}_dates", visit])
            pieces.append(dated(rows, bits, each(list_cells.texts_at(dates, rows, places), str)))
            hospital_days.append(pc.unique(dates.texts))
    for strokes, from_hospital in _derived(groups, deaths):
        pieces.append(strokes)
        hospital_days.append(pa.array(from_hospital, pa.string()))
    return joined(pieces), hospital_days


def _derived(groups: Groups, deaths: np.ndarray | None) -> Iterator[tuple[Events, np.ndarray]]:
    """The biobank's own stroke dates, and those among them that may come from a hospital."""
    names = dict.fromkeys(name for name, _ in groups if is_stroke_date(name))
    found: list[tuple[np.ndarray, np.ndarray]] = []
    for name in names:
        days = _texts(groups, name)
        assert days is not None
        sources = _texts(groups, name.removesuffix("date") + "source")
        found.append((days, np.full(len(days), "", object) if sources is None else sources))
    for name, (days, sources) in zip(names, found, strict=True):
        rows: np.ndarray = np.flatnonzero(days != "")
        said: np.ndarray = sources[rows]
        for other_days, other_sources in found:  # one event, whose source is exported just once
            said = np.where(
                (said == "") & (other_days[rows] == days[rows]), other_sources[rows], said
            )
        is_reported = np.array([bool(_SELF_REPORT_ONLY.fullmatch(one)) for one in said], bool)
        is_other = np.array([bool(_NOT_HOSPITAL.fullmatch(one)) for one in said], bool)
        if deaths is not None:
            is_other |= (said == "") & (deaths[rows] == days[rows])
        kind = BITS[STROKE] | BITS[DATED_SUBTYPES.get(name, STROKE)]
        bits = np.where(is_reported, BITS[UNCONFIRMED], kind)
        yield dated(rows, bits, days[rows]), days[rows[~is_reported & ~is_other]]


def _texts(groups: Groups, name: str) -> np.ndarray | None:
    """Each row's first filled cell of a field, or None if the table lacks it."""
    found = None
    for (field, _), columns in groups.items():
        for column in columns.values() if field == name else ():
            cells = each(column, lambda cell: "" if cell.lower() in MISSING else cell)
            found = cells if found is None else np.where(found == "", cells, found)
    return found
