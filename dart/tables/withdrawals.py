"""Lists of participants who have withdrawn."""

from dart.errors import InputError
from dart.storage import files
from dart.tables.cells import loosely, plain
from dart.tables.table import ID_NAMES, rows_of


class Withdrawn:
    """`in` ignores letter case and leading zeros, which a spreadsheet may have dropped."""

    def __init__(self, path: str | None) -> None:
        self._names = frozenset(map(loosely, _listed(files.absolute(path)) if path else ()))

    def __bool__(self) -> bool:
        return bool(self._names)

    def __contains__(self, participant: str | None) -> bool:
        return bool(self._names and participant and loosely(participant) in self._names)


def _listed(path: str) -> list[str]:
    """The column under a header such as eid, or every cell of a bare column or line."""
    rows = rows_of(path)
    for start, row in enumerate(rows):
        for column, cell in enumerate(row):
            if plain(cell) in ID_NAMES:
                return [later[column] for later in rows[start + 1 :] if len(later) > column]
    if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
        raise InputError(f"{path} has several columns: name one 'participant', or keep only that")
    return [cell for row in rows for cell in row if cell]
