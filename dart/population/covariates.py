"""What was known of each participant by their visit. Floats, or text for categories."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dart.errors import InputError
from dart.population.conditions import BITS, COMORBIDITIES
from dart.population.fields import READINGS
from dart.population.records import Records
from dart.population.visits import Visits
from dart.tables.cells import to_numbers, yes_or_no
from dart.tables.dates import DAY, MONTHS
from dart.tables.table import distinct

Covariates = dict[str, np.ndarray]
_CATEGORIES = ("sex", "ethnicity", "centre")
_NUMBERS = ("age", "first_age", "bmi")
_SEXES = {"female", "male", "other", "intersex", "diverse", "x", ""}
_MEAN_READINGS = {"systolic_pressure": READINGS[:1], "refraction": READINGS[1:]}
_OBESE = 30
_MOST_LEVELS = 30


def derive(records: Records, visits: Visits, also: Sequence[str]) -> Covariates:
    def column(name: str) -> np.ndarray:
        texts = records.texts(name, visits.numbers, carried=name not in ("age", "centre"))
        return typed(name, texts, records.path)

    also = [name for name in also if name not in READINGS]
    names = ["age", "sex", "ethnicity", "centre", "bmi", "smoking", *COMORBIDITIES, *also]
    found = {name: column(name) for name in names if name in records.names}
    if "first_age" in records.names:
        first = records.visit_dates().get(0, visits.days)
        years = np.where(visits.numbers == 0, 0, (visits.days - first) / DAY / 365.25)
        age = found.get("age", np.full(len(years), np.nan))
        found["age"] = np.where(np.isnan(age), column("first_age") + np.rint(years), age)
    if "birth_year" in records.names:
        age = found.get("age", np.full(len(visits.days), np.nan))
        found["age"] = np.where(np.isnan(age), _age_from_birth(records, visits), age)
    for name in COMORBIDITIES:
        evidence = [found[name]] if name in found else []
        if evidence and evidence[0].dtype == object:
            continue
        if name == "obesity" and "bmi" in found:
            evidence.append(np.where(np.isnan(found["bmi"]), np.nan, found["bmi"] >= _OBESE))
        if records.can_derive(name) and not np.isnat(visits.days).all():
            evidence.append(_diagnosed(records, visits, name))
        if evidence:
            # Any yes settles it. Otherwise any gap leaves it unknown.
            stacked = np.array(evidence)
            found[name] = np.where((stacked > 0).any(0), np.fmax.reduce(stacked), stacked.max(0))
    found = {name: found[name] for name in dict.fromkeys(names) if name in found}
    for name, fields in _MEAN_READINGS.items():
        if records.has_read(fields):
            found[name] = records.mean_reading(fields, visits.numbers)
    return found


def _age_from_birth(records: Records, visits: Visits) -> np.ndarray:
    """Whole years from the middle of the month of birth, or failing that of the year."""
    year, month = (records.texts(n, visits.numbers, True) for n in ("birth_year", "birth_month"))
    where = f"{records.path}, year or month of birth"
    years = to_numbers(year.tolist(), where)
    months = to_numbers([str(MONTHS.get(cell[:3], cell)) for cell in month], where)
    born = years + (np.nan_to_num(months, nan=6.5) - 0.5) / 12
    since_1970 = (visits.days - np.datetime64("1970-01-01")) / DAY / 365.25
    return np.floor(1970 + since_1970 - born)


def typed(name: str, cells: np.ndarray, path: str) -> np.ndarray:
    """Yes or no as 1 or 0, numbers as floats, and anything else as categories."""
    if name == "sex" and (found := set(cells)) & {"female", "male"} and (odd := found - _SEXES):
        raise InputError(f"{path}: the sex {min(odd)!r} is not female, male or other")
    if name in _CATEGORIES:
        return cells
    texts, places = distinct(pa.array(cells, pa.string()))
    answers = list(map(yes_or_no, texts))
    if "none" in texts and "yes" in texts:  # beside numbers it is Python's word for a gap
        answers[texts.index("none")] = 0
    if None not in answers:
        return np.array(answers, float)[places]
    try:
        return to_numbers(texts, f"{path}, column {name!r}")[places]
    except InputError:
        if name in _NUMBERS or sum(text[:1].isdecimal() for text in texts) > _MOST_LEVELS:
            raise
        return cells


def levels_of(covariates: Covariates) -> dict[str, list[str] | None]:
    """The commonest values of each category, of which one suffices for two. None for a number."""
    levels: dict[str, list[str] | None] = dict.fromkeys(covariates)
    for name, values in covariates.items():
        if values.dtype == object:
            texts, places = distinct(pa.array(values, pa.string()))
            counts = np.bincount(places, minlength=len(texts))
            ranked = sorted(
                (-count, text)
                for count, text in zip(counts, texts, strict=True)
                if text and count > 1
            )
            common = sorted(text for _, text in ranked[:_MOST_LEVELS])
            levels[name] = common[1:] if len(common) == 2 else common
    return levels


def as_numbers(covariates: Covariates, levels: dict[str, list[str] | None]) -> Covariates:
    """Each level of a category becomes a column of its own, named `variable: level`."""
    columns = {}
    for name, own in levels.items():
        values = covariates[name]
        if own is None:
            columns[name] = values
        for level in own or ():
            columns[f"{name}: {level}"] = np.where(values == "", np.nan, values == level)
    return columns


def _diagnosed(records: Records, visits: Visits, name: str) -> np.ndarray:
    """1 if known by the visit, and NaN if only an undated diagnosis shows it."""
    rows, _, reported, days = (
        values[records.events.bits & BITS[name] > 0] for values in records.events
    )
    known = np.where(reported < 0, days <= visits.days[rows], reported <= visits.numbers[rows])
    values = np.zeros(len(records.ids))
    values[rows[(reported < 0) & np.isnat(days)]] = np.nan
    values[rows[known]] = 1
    return values
