"""What the text in a table's cell means."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from dart.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
# Spreadsheets run text that starts like this as a formula. Exports put a quote before it.
FORMULA_START = r"[=+\-@\t\r]"
_GUARD = re.compile(f"^'(?={FORMULA_START})")
_NO_IDENTIFIER = {
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "nan",
    "NaN",
    "null",
    "NULL",
    "None",
    "-",
    ".",
}
_WHOLE = re.compile(r"(-?\d+)[.,]00?|(-?\d{4,})[.,]0+|(-?[1-9]\d{0,2}(?:,\d{3})+)(?:\.0+)?")
_EXPONENT = re.compile(r"\d(?:[.,](\d+))?[eE]\+(\d\d?)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([ .'\u2019])\d{3}(\1\d{3})+")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u2060\xad"))
_DIGIT = re.compile(r"\d")
_YES_NO = {
    **dict.fromkeys(("1", "1.0", "1,0", "yes", "y", "true", "t", "case"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "no", "n", "false", "f", "control"), 0.0),
    **dict.fromkeys(MISSING, np.nan),
}


def as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value).strip()
    if text.startswith('="') and text.endswith('"'):  # how exports make Excel keep leading zeros
        return text[2:-1]
    return _GUARD.sub("", text) if text.startswith("'") else text


def has_digit(text: str) -> bool:
    return _DIGIT.search(text) is not None


def plain(name: str) -> str:
    """A column's name without its letter case, and with its words joined alike."""
    return re.sub(r"\s+", "_", name.strip().lower())


def bare(name: str) -> str:
    """A heading's letters and digits, so that Patient ID, patient_id and PatientID are alike."""
    return re.sub(r"[\W_]+", "", name.lower())


def identifier(cell: str) -> str:
    """Less what a program adds when it takes an identifier for a number: 12.0, 1,200, 1.2E+01."""
    if cell.isdecimal():
        return cell
    if match := _WHOLE.fullmatch(cell):
        return next(filter(None, match.groups())).replace(",", "")
    if match := _EXPONENT.fullmatch(cell):
        # R shortens a round number to 1e+05 and loses nothing. Spreadsheets round, and write E.
        if is_rounded(cell) and ("E" in cell or len(match[1] or "") > 1):
            raise InputError(f"the identifier {cell!r} has lost digits: save the column as text")
        return str(int(Decimal(cell.replace(",", "."))))
    return "" if cell in _NO_IDENTIFIER else cell


def is_rounded(cell: str) -> bool:
    """Whether the cell has an exponent, and too few digits to fill it."""
    match = _EXPONENT.fullmatch(cell)
    return match is not None and len(match[1] or "") < int(match[2])


def yes_or_no(cell: str) -> float | None:
    """1, 0, NaN for an empty cell, or None for anything else."""
    return _YES_NO.get(cell.lower())


def to_numbers(cells: Sequence[str], where: str) -> np.ndarray:
    """Floats, NaN where a cell is empty or infinite. A decimal comma reads as a point."""
    commas = [cell for cell in cells if "," in cell]
    if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
        raise InputError(
            f"{where}: the comma in {commas[0]!r} could mark decimals or thousands; "
            "write the numbers with a decimal point and no grouping"
        )
    values = np.array([_number(cell, where) for cell in cells], float)
    return np.where(np.isinf(values), np.nan, values)


def _number(cell: str, where: str) -> float:
    if cell.lower() in MISSING:
        return np.nan
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise InputError(f"{where}: {cell!r} is not a number") from None


def loosely(name: str) -> str:
    """An identifier without what a spreadsheet may change: case, leading zeros and grouping."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name.translate(_INVISIBLE)).strip()
    name = re.sub(r"\D", "", name) if _GROUPED.fullmatch(name) else identifier(name)
    return (name.lstrip("0") or "0") if name.isdecimal() else name.casefold()


def counts_up(cells: list[str]) -> bool:
    """Whether a column only numbers its rows, from 0 or from 1."""
    return any(cells == [str(n + start) for n in range(len(cells))] for start in (0, 1))
