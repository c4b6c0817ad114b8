"""Where a cohort's files lie, and reading one back."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from dart.cohorts import identifiers
from dart.cohorts.covariates import Covariates, typed
from dart.cohorts.fields import standard
from dart.cohorts.images import EYES
from dart.errors import InputError
from dart.storage import files, formats
from dart.tables.cells import identifier, yes_or_no
from dart.tables.table import TABLE_SUFFIXES, Table, read_table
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
    if not out.lower().endswith(TABLE_SUFFIXES):
        return files.join(out, name or "cohort.parquet")
    return f"{out.rpartition('.')[0]}_{name}" if name else out


def read_summary(out: str) -> dict[str, Any]:
    """Empty for a cohort that dart did not make."""
    table = cohort_file(out)
    places = [cohort_file(out, "summary.json")]
    if table.endswith("/cohort.parquet"):
        places.append(files.join(files.parent(table), "summary.json"))
    summary: dict[str, Any] = next(
        (json.loads(files.read(path)) for path in places if files.exists(path)), {}
    )
    return summary if summary.get("kind") == "cohort" else {}


@dataclass(frozen=True)
class Cohort:
    """Whole sets only: one case each, with at least one control. Sets are numbered from 0."""

    path: str
    participants: np.ndarray
    is_case: np.ndarray
    sets: np.ndarray
    set_names: np.ndarray
    visits: np.ndarray
    images: np.ndarray  # a path for each of EYES, or empty
    covariates: Covariates

    def only(self, wanted: np.ndarray) -> "Cohort":
        """Those rows, less any set that they leave without its case or without a control."""
        cases, controls = (
            np.bincount(self.sets, wanted & side) for side in (self.is_case, ~self.is_case)
        )
        keep = wanted & ((cases > 0) & (controls > 0))[self.sets]
        if not keep.any():
            raise InputError(f"too few cases: {self.path} has no usable case with a control")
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
    table = read_table(cohort_file(out), "participant")
    recorded = formats.in_metadata(table.metadata) or read_summary(out)
    formats.refuse_newer(recorded, FORMAT_VERSION, table.path)
    people, names = _texts(table, "participant"), _identifiers(table.text("matched_set"))
    identifiers.refuse_repeats(people, table.path)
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
    return cohort.only(np.array([person not in withdrawn for person in people], bool))


def covariates_in(table: Table) -> Covariates:
    return {
        name: typed(
            name, np.array([standard(name, cell, False) for cell in cells], object), table.path
        )
        for name, cells in table.columns.items()
        if name not in FIXED_COLUMNS
    }


def _texts(table: Table, name: str) -> np.ndarray:
    cells = table.text(name) if name in table else [""] * len(table.text("participant"))
    return _identifiers(cells)


def _identifiers(cells: list[str]) -> np.ndarray:
    return np.array(list(map(identifier, cells)), object)
