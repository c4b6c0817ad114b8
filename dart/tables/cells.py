"""What the text in a table's cell means."""

import re
from collections.abc import Sequence

import numpy as np

from dart.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
# Spreadsheets run text that starts like this as a formula. Exports put a quote before it.
FORMULA_START = r"[=+\-@\t\r]"
_GUARD = re.compile(f"^'(?={FORMULA_START})")
_YES_NO = {
    **dict.fromkeys(("1", "1.0", "1,0", "yes", "y", "true", "t", "case"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "no", "n", "false", "f", "control"), 0.0),
    **dict.fromkeys(MISSING, np.nan),
}


def as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else _GUARD.sub("", str(value).strip())


def plain(name: str) -> str:
    """A column's name without its letter case, and with its words joined alike."""
    return re.sub(r"\s+", "_", name.strip().lower())


def identifier(cell: str) -> str:
    """pandas writes 12 as 12.0 once a column has a gap."""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].removeprefix("-").isdecimal() else cell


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
    """An identifier without what a spreadsheet may change: letter case and leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", identifier(name).casefold())
