"""Who has the outcome, since when, and why that cannot be told for the rest."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dart.errors import InputError
from dart.population.conditions import (
    BITS,
    CHOSEN,
    COMORBIDITIES,
    DATED_SUBTYPES,
    STROKE,
    UNCONFIRMED,
)
from dart.population.covariates import Covariates, typed
from dart.population.definitions import DEATH, Definition
from dart.population.events import DEATH_FIELDS, is_stroke_date
from dart.population.records import NO_DAY, Records
from dart.population.visits import Visits
from dart.tables.cells import to_numbers, yes_or_no
from dart.tables.dates import DAY, looks_like_date, to_dates

When = Literal["past", "future"]
_ALWAYS = np.datetime64("1800-01-01")
_YEAR = 365.25
_UNITS = {"day": 1 / _YEAR, "week": 7 / _YEAR, "month": 1 / 12, "year": 1}
_LONGEST_FOLLOW_UP = 60  # years


@dataclass(frozen=True)
class Outcomes:
    """One entry per participant. Only a future outcome has `times`."""

    words: str
    values: np.ndarray  # 1 for a case and 0 for none, or a number. NaN goes with a problem
    problems: np.ndarray
    is_number: bool = False
    days: np.ndarray | None = None  # of a case's event, if events have dates
    until: np.datetime64 = NO_DAY  # the last day that the records cover
    exits: np.ndarray | None = None
    times: np.ndarray | None = None
    in_years: bool = True
    died: np.ndarray | None = None  # whether death, without the event, ended the follow-up
    sources: tuple[str, ...] = ()  # the records in which a built-in outcome was sought


class Finder:
    """Finds a definition in the records. A `when` of None is the future, if there are dates."""

    def __init__(
        self,
        records: Records,
        visits: Visits,
        covariates: Covariates,
        when: When | None,
        until: np.datetime64,
    ) -> None:
        self._records, self._visits, self._covariates = records, visits, covariates
        self._when, self._until = when, until

    def find(self, outcome: Definition, time: str | None = None) -> Outcomes:
        """What dart can derive comes before a column of the same name."""
        records, is_column = self._records, outcome.column in self._records.names
        if time and not is_column:
            raise InputError(
                f"--time goes with a yes-or-no column, and {records.path} has no {outcome.name!r}"
            )
        if time:
            return self._timed(self._column(str(outcome.column)), time)
        if sources := self._sources(outcome):
            return replace(self._coded(outcome), sources=sources)
        if outcome.built_in in COMORBIDITIES and outcome.name in self._covariates:
            return self._undated(self._condition(outcome))
        if is_column:
            found = self._column(str(outcome.column))
            return found if found.days is not None else self._undated(found)
        if outcome.built_in == DEATH:
            records.require("death_date")
        dates = " or stroke dates" if outcome.is_stroke else ""
        fields = ", or 42006" if outcome.built_in == STROKE else ""
        raise InputError(
            f"{records.path} has no column of diagnoses{dates} (UK Biobank fields 41270 and "
            f"41280{fields}) to show {outcome.words}: name the outcome with --case or "
            "--outcome, or give --events"
        )

    def _sources(self, outcome: Definition) -> tuple[str, ...]:
        records, names = self._records, self._records.names
        if outcome.built_in in (None, DEATH):
            return ("dates of death",) if outcome.built_in and "death_date" in names else ()
        own_dates = [
            name
            for name in filter(is_stroke_date, names)
            if outcome.built_in in (STROKE, DATED_SUBTYPES.get(name))
        ]
        is_chosen = outcome.built_in == CHOSEN
        sources = {
            "hospital ICD-10 codes": "icd10" in names,
            "hospital ICD-9 codes": "icd9" in names and not is_chosen,
            "causes of death": not names.isdisjoint(DEATH_FIELDS),
            "recorded stroke dates": bool(own_dates),
            "a table of coded events": records.has_event_table,
        }
        used = tuple(words for words, is_used in sources.items() if is_used)
        return () if used == ("causes of death",) else used

    def _coded(self, outcome: Definition) -> Outcomes:
        records, index = self._records, self._visits.days
        if outcome.built_in == DEATH:
            if self._when == "past":
                raise InputError("death comes after the photograph: use --when future")
            first = records.earliest("death_date")
            return self._dated(outcome.words, first, _latest(first))
        first, undated = self._first(outcome.bit)
        if outcome.is_stroke:
            first_stroke, undated = self._first(BITS[STROKE])
            reported, also_undated = self._first(BITS[UNCONFIRMED])
            reported[undated | also_undated] = _ALWAYS
            # A report that follows a dated stroke tells of that one. Another may be of an earlier.
            had = first_stroke <= index
            doubtful = ~np.isnat(reported) & ~(first_stroke <= reported)
            doubt, earlier = "undated, self-reported or late-effect stroke", STROKE
        else:
            had, doubtful = first <= index, undated
            doubt, earlier = f"undated or unknown: {outcome.words}", outcome.words
            if outcome.name in self._covariates:
                known = self._condition(outcome).values
                had, doubtful = had | (known == 1), doubtful | np.isnan(known)
                first = np.where(had & ~(first <= index), index, first)
        found = self._dated(outcome.words, first, records.last_hospital_day)
        is_out = had & ((self._when != "past") | ~(first <= index))
        problems = np.select(
            [np.isnat(index), doubtful & ~had, is_out],
            ["no visit date", doubt, f"{earlier} before the photograph"],
            found.problems,
        )
        return replace(
            found, values=np.where(problems == "", found.values, np.nan), problems=problems
        )

    def _first(self, bit: int) -> tuple[np.ndarray, np.ndarray]:
        """Each participant's earliest such event, and whether they have one without a date."""
        events, first = self._records.events, np.full(len(self._records.ids), NO_DAY)
        rows, days = (values[events.bits & bit > 0] for values in (events.rows, events.days))
        np.fmin.at(first, rows, days)
        return first, np.bincount(rows[np.isnat(days)], minlength=len(first)) > 0

    def _dated(self, words: str, first: np.ndarray, last_record: np.datetime64) -> Outcomes:
        records, index, until = self._records, self._visits.days, self._until
        if np.isnat(index).all():
            records.require("date", ", to tell events before the photograph from those after it")
        is_future = self._when != "past"
        if is_future and np.isnat(until):
            until = last_record
        problems = np.select(
            [np.isnat(index), (first <= index) & is_future, index > until],
            [
                "no visit date",
                f"{words} before the photograph",
                "photographed after the end of follow-up",
            ],
            "",
        )
        last, death = np.fmin(records.earliest("lost_date"), until), records.earliest("death_date")
        is_case = (first > index) & ~(first > last) if is_future else first <= index
        values, days = np.where(problems == "", is_case, np.nan), np.where(is_case, first, NO_DAY)
        found = Outcomes(words, values, problems, days=days, until=until)
        if not is_future:
            return found
        exits = np.fmin.reduce([days, death, last])
        times = (exits - index) / DAY / _YEAR
        return replace(found, exits=exits, times=times, died=~is_case & (exits == death))

    def _condition(self, outcome: Definition) -> Outcomes:
        values = self._covariates[outcome.name]
        if values.dtype == object or not np.isin(values[np.isfinite(values)], (0, 1)).all():
            return self._column(outcome.name, must_be_yes_or_no=True)
        return _stated(outcome.words, values)

    def _column(self, name: str, must_be_yes_or_no: bool = False) -> Outcomes:
        records, words = self._records, name.replace("_", " ")
        cells = records.texts(name, self._visits.numbers)
        if name in ("age", "sex", "bmi"):
            known = self._covariates[name]
            cells = known if known.dtype == object else cells
        texts = set(cells) - {""}
        if name == "sex" and texts & {"female", "male"}:
            is_known = np.isin(cells, ("female", "male"))
            return _stated("male sex", np.where(is_known, cells == "male", np.nan))
        if not (unclear := sorted(text for text in texts if yes_or_no(text) is None)):
            return _stated(words, typed("", cells, records.path))
        if not must_be_yes_or_no and any(map(looks_like_date, unclear)):
            first = self._days(name, cells)
            return self._dated(words.removesuffix(" date"), first, _latest(first))
        values = (
            self._covariates[name] if name in ("age", "bmi") else typed("", cells, records.path)
        )
        if must_be_yes_or_no or values.dtype == object or len(texts) <= 2:
            raise InputError(
                f"{records.path}: the case column {name!r} holds {unclear[0]!r}; "
                "use 1 and 0, yes and no, or true and false"
            )
        return replace(_stated(words, values), is_number=True)

    def yes_or_no(self, name: str) -> Outcomes:
        return self._column(name, must_be_yes_or_no=True)

    def _days(self, name: str, cells: np.ndarray) -> np.ndarray:
        texts, places = np.unique(cells.astype(str), return_inverse=True)
        return to_dates(texts.tolist(), f"{self._records.path}, column {name!r}")[places]

    def _undated(self, found: Outcomes) -> Outcomes:
        if self._when == "future" or not np.isnat(self._until):
            option = "--when future" if self._when == "future" else "--until"
            raise InputError(f"{option} needs dated events, and {found.words} has no dates here")
        return found

    def _timed(self, found: Outcomes, name: str) -> Outcomes:
        """`name` holds the time from the photograph to the event or the last news, or that day."""
        if found.is_number or found.days is not None or self._when == "past":
            raise InputError("--time goes with a yes-or-no column of future events")
        if not np.isnat(self._until):
            raise InputError("--until and --time both end the follow-up: give one")
        cells, in_years = self._records.texts(name, self._visits.numbers), True
        if any(map(looks_like_date, set(cells))):
            if np.isnat(self._visits.days).all():
                self._records.require("date", ", to tell the time since the photograph")
            times = (self._days(name, cells) - self._visits.days) / DAY / _YEAR
        else:
            times = to_numbers(cells.tolist(), f"{self._records.path}, column {name!r}")
            unit = re.search("|".join(_UNITS), name)
            times *= _UNITS[unit[0]] if unit else 1
            in_years = bool(unit) or not (times > _LONGEST_FOLLOW_UP).any()
        return replace(found, times=times, in_years=in_years)


def _stated(words: str, values: np.ndarray) -> Outcomes:
    return Outcomes(words, values, np.where(np.isnan(values), "blank outcome", ""))


def _latest(days: np.ndarray) -> np.datetime64:
    return np.fmax.reduce(days[days <= np.datetime64("today")], initial=NO_DAY)
