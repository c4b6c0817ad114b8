"""Dates in any spelling that leaves no doubt."""

import calendar
import re
from collections.abc import Collection, Sequence
from datetime import date

import numpy as np

from dart.errors import InputError
from dart.tables.cells import MISSING

DAY = np.timedelta64(1, "D")
MONTHS = {
    name: n
    for n, name in enumerate(
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"], 1
    )
}
_TIME = re.compile(r"[t\s:]\d{1,2}:\d\d.*$")
_PARTS = re.compile(r"\d+(?:st|nd|rd|th)?|[a-z]+")
# Stricter than what a column of dates may hold, since a label such as 1.2.10 is no date.
_DATE_LIKE = re.compile(
    r"(19|20)\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](19|20)\d\d|\d\d?/\d\d?/\d\d"
    rf"|(\d\d?\W({'|'.join(MONTHS)})[a-z]*|({'|'.join(MONTHS)})[a-z]* \d\d?,?)\W(19|20)?\d\d"
)


def to_dates(cells: Sequence[str], where: str) -> np.ndarray:
    """Days, NaT where a cell is empty. All the cells together settle day first or month first."""
    parts = [_split(cell, where) for cell in cells]
    unsure = [(one, cell) for one, cell in zip(parts, cells, strict=True) if one and not one[3]]
    day_first = [cell for (_, _, day, _), cell in unsure if day > 12]
    month_first = [cell for (_, month, _, _), cell in unsure if month > 12]
    if day_first and month_first:
        raise InputError(f"{where} mixes the orders of {day_first[0]!r} and {month_first[0]!r}")
    doubtful = [cell for (_, month, day, _), cell in unsure if month != day]
    if doubtful and not (day_first or month_first):
        raise InputError(
            f"{where}: {doubtful[0]!r} could have the day or the month first; write year-month-day"
        )
    days = [
        one and _day(*one, bool(month_first), cell, where)
        for one, cell in zip(parts, cells, strict=True)
    ]
    return np.array(days, "datetime64[D]")


def looks_like_date(text: str) -> bool:
    return _DATE_LIKE.fullmatch(_TIME.sub("", text.lower())) is not None


def respelled(labels: Collection[str], where: str) -> np.ndarray:
    """The labels, with those that are dates as year-month-day."""
    dated = list(filter(looks_like_date, dict.fromkeys(labels)))
    days = dict(zip(dated, to_dates(dated, where).astype(str).tolist(), strict=True))
    return np.array([days.get(label, label) for label in labels], object)


def _split(cell: str, where: str) -> tuple[int, int, int, bool] | None:
    """Year, month, day, and whether the last two are sure. Unsure ones are read day first."""
    text = _TIME.sub("", cell.lower())
    if text in MISSING or text == "nat":
        return None
    compact = re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)", text)
    parts = list(compact.groups() if compact else _PARTS.findall(text))
    numbers = [re.sub(r"\D", "", part) for part in parts if part[0].isdigit()]
    months = [MONTHS[part[:3]] for part in parts if part[:3] in MONTHS]
    if len(numbers) == 2 and len(months) == 1:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return int(year), months[0], int(day), True
    if len(numbers) == 3 == len(parts):
        first, second, third = map(int, numbers)
        if len(numbers[0]) == 4:
            return first, second, third, True
        return third, second, first, "." in text  # dots go with the day first
    raise InputError(f"{where}: {cell!r} is not a date; write year-month-day")


def _day(year: int, month: int, day: int, sure: bool, swap: bool, cell: str, where: str) -> date:
    if swap and not sure:
        month, day = day, month
    if year < 100:
        year += 2000 if year <= date.today().year % 100 else 1900
    if not (
        1 <= month <= 12
        and 1800 < year < 10_000
        and 1 <= day <= calendar.monthrange(year, month)[1]
    ):
        raise InputError(f"{where}: {cell!r} is not a date; write year-month-day")
    return date(year, month, day)
