"""Where a cohort's files lie, and reading one back."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from dart.errors import InputError
from dart.population import identifiers
from dart.population.covariates import Covariates, typed
from dart.population.fields import standard
from dart.population.photographs import EYES
from dart.storage import files, formats
from dart.tables.cells import identifier, yes_or_no
from dart.tables.identity import PARTICIPANT_HEADINGS
from dart.tables.suffixes import TABLES
from dart.tables.table import Table
from dart.tables.withdrawals import Withdrawn

FORMAT_VERSION = 1
IMAGE_COLUMNS = tuple(f"{eye}_image" for eye in EYES)
FIXED_COLUMNS = (
    *("participant", "is_case", "matched_set", "visit", "index_date", "event_date"),
    *IMAGE_COLUMNS,
)


def cohort_file(out: str, name: str | None = None) -> str:
    """`out` is a folder, or the table itself, with the other files beside it."""
    out = files.absolute(out)
    if not out.lower().endswith(TABLES):
        return files.join(out, name or "cohort.parquet")
    return f"{out.rpartition('.')[0]}_{name}" if name else out


def read_summary(out: str) -> dict[str, Any]:
    """Empty for a cohort that dart did not make."""
    table = cohort_file(out)
    places = [cohort_file(out, "summary.json")]
    if table.endswith("/cohort.parquet"):
        places.append(files.join(files.parent(table), "summary.json"))
    found = (one for one in map(formats.read_record, places) if one.get("kind") == "cohort")
    return next(found, {})


@dataclass(frozen=True)
class Cohort:
    """Whole sets only: one case each, with at least one control. Sets are numbered from 0.

    With risk sets, a participant may be a control in several, and the case of a later one.
    """

    path: str
    participants: np.ndarray
    is_case: np.ndarray
    sets: np.ndarray
    set_names: np.ndarray
    visits: np.ndarray
    images: np.ndarray  # a path for each of EYES, or empty
    covariates: Covariates

    def whole(self, wanted: np.ndarray) -> np.ndarray:
        """Those rows, less any set that they leave without its case or without a control."""
        cases, controls = (
            np.bincount(self.sets, wanted & side) for side in (self.is_case, ~self.is_case)
        )
        keep = wanted & ((cases > 0) & (controls > 0))[self.sets]
        if not keep.any():
            raise InputError(f"too few cases: {self.path} has no usable case with a control")
        return keep

    def one_row_each(self) -> np.ndarray:
        """A case keeps its own row. The sets take turns at the rest, so that few go without."""
        keep, placed = self.is_case.copy(), set(self.participants[self.is_case])
        choices: dict[int, list[int]] = {}
        for row in np.flatnonzero(~self.is_case).tolist():
            if self.participants[row] not in placed:
                choices.setdefault(self.sets[row], []).append(row)
        turns = [iter(rows) for rows in sorted(choices.values(), key=len)]
        for _ in range(max(map(len, choices.values()), default=0)):
            for rows in turns:
                free = next((row for row in rows if self.participants[row] not in placed), None)
                if free is not None:
                    keep[free] = True
                    placed.add(self.participants[free])
        return self.whole(keep)

    def __getitem__(self, keep: np.ndarray) -> Cohort:
        return Cohort(
            self.path,
            self.participants[keep],
            self.is_case[keep],
            np.unique(self.sets[keep], return_inverse=True)[1],
            self.set_names[keep],
            self.visits[keep],
            self.images[keep],
            {name: values[keep] for name, values in self.covariates.items()},
        )


def read_cohort(out: str, withdrawn: Withdrawn) -> Cohort:
    table = Table(cohort_file(out), PARTICIPANT_HEADINGS)
    table.read(table.names)
    recorded = formats.in_metadata(table.metadata) or read_summary(out)
    formats.refuse_newer(recorded, FORMAT_VERSION, table.path)
    people, names = _texts(table, table.key), _identifiers(table.text("matched_set"))
    identifiers.refuse_repeats(set(people), table.path)
    withdrawn.check(people, table.path)
    status = list(map(yes_or_no, table.text("is_case")))
    if not set(status) <= {0, 1} or "" in names:
        raise InputError(
            f"{table.path}: every row needs a matched_set, and an is_case of true or false"
        )
    is_case = np.array(status, bool)
    order = {
        name: n for n, name in enumerate(sorted(set(names), key=lambda name: (len(name), name)))
    }
    sets = np.array([order[name] for name in names], int)
    within = Counter([*zip(people, sets, strict=True), *((one, -1) for one in people[is_case])])
    if repeated := [person for (person, _), count in within.items() if count > 1]:
        raise InputError(
            f"{table.path} has duplicate identifiers (first {repeated[0]!r}): a participant may "
            "be in a set once, and a case once"
        )
    if (np.bincount(sets, is_case) > 1).any():
        raise InputError(f"{table.path}: a matched set has more than one case")
    images = np.column_stack([_texts(table, name) for name in IMAGE_COLUMNS])
    cohort = Cohort(
        table.path,
        people,
        is_case,
        sets,
        names,
        _texts(table, "visit"),
        images,
        covariates_in(table),
    )
    return cohort[cohort.whole(np.array([person not in withdrawn for person in people], bool))]


def covariates_in(table: Table) -> Covariates:
    fixed = {table.key, *map(table.find, FIXED_COLUMNS)}
    table.read(names := [name for name in table.names if name not in fixed])
    cells = {name: [standard(name, cell, False) for cell in table.text(name)] for name in names}
    return {name: typed(name, np.array(cells[name], object), table.path) for name in names}


def _texts(table: Table, name: str) -> np.ndarray:
    return _identifiers(table.text(table.find(name)))


def _identifiers(cells: list[str]) -> np.ndarray:
    return np.array(list(map(identifier, cells)), object)
