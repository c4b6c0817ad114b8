"""Each participant's outcome and covariates, and any reason to leave them out."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from dart.cohorts import outcomes
from dart.cohorts.covariates import Covariates, derive
from dart.cohorts.images import is_date
from dart.cohorts.records import Records, variable
from dart.cohorts.stored import FIXED_COLUMNS
from dart.cohorts.visits import choose_visits
from dart.errors import InputError
from dart.scoring.stored import ScoreTable
from dart.settings.cohort import CohortInMemory
from dart.tables.withdrawals import Withdrawn

PAPERS_VARIABLES = ("age", "sex", "ethnicity", "diabetes", "hypertension", "obesity")
WITHDRAWN = "withdrawn"


class Candidates:
    def __init__(self, settings: CohortInMemory) -> None:
        self._settings, withdrawn = settings, Withdrawn(settings.exclude)
        self._case, self._match = variable(settings.case or ""), list(map(variable, settings.match))
        named = [*settings.match, *filter(None, [settings.case])]
        self.records = Records(settings.table, named, settings.events)
        scores = ScoreTable(settings.scores) if settings.scores else None
        self.visits = choose_visits(self.records, scores, settings.good_only)
        self.outcomes = self._outcomes()
        known = derive(self.records, self.visits, self._match)
        self.covariates = {n: known[n] for n in known if n not in (self._case, *FIXED_COLUMNS)}
        self.matched = self._matched()
        self.reasons = self._reasons(withdrawn)

    def eligible(self, is_case: bool) -> np.ndarray:
        """By identifier, so that the order of the table's rows changes nothing."""
        rows = np.flatnonzero((self.reasons == "") & (self.outcomes.status == is_case))
        if not len(rows):
            lost = Counter(self.reasons[self.outcomes.status != (not is_case)].tolist())
            why = ", ".join(f"{count:,} {reason}" for reason, count in lost.most_common(3))
            kind = "cases" if is_case else "controls"
            raise InputError(f"too few {kind}: none is eligible ({why or 'the table has none'})")
        return rows[np.argsort(self.records.ids[rows].astype(str))]

    def may_serve(self) -> Callable[[int, int], bool]:
        """Whether a control was at risk when a case had its stroke."""
        if self._settings.when == "past":
            return lambda case, control: True
        ends = self.records.follow_up_ends()
        end = np.where(np.isnat(ends), np.iinfo(np.int64).max, ends.astype(np.int64))
        start, stroke = self.visits.days.astype(np.int64), self.outcomes.days.astype(np.int64)
        return lambda case, control: start[control] <= stroke[case] <= end[control]

    def _outcomes(self) -> outcomes.Outcomes:
        records = self.records
        if self._case:
            return outcomes.stated(records, self.visits, self._case)
        if not records.has_strokes:
            raise InputError(
                f"{records.path} has no column of diagnoses or stroke dates (UK Biobank fields "
                "41270 and 41280, or 42006): name the outcome with --case, or give --events"
            )
        if np.isnat(self.visits.days).all():
            records.require("date", ", to tell strokes before the photograph from those after it")
        return outcomes.stroke(records, self.visits, self._settings.when)

    def _matched(self) -> Covariates:
        """Visit and centre always count, since cameras differ between them."""
        covariates, names = self.covariates, [name for name in self._match if name != "visit"]
        if absent := [name for name in names if name not in covariates]:
            raise InputError(
                f"cannot match on {absent[0]!r}: it is the outcome, or not in the table"
            )
        for name in [] if self._match else sorted({"age", "sex"} - {*covariates, self._case}):
            self.records.require(name, ": add it, or name the columns to match on with --match")
        wanted = (*(names if self._match else PAPERS_VARIABLES), "centre")
        visit = np.array(["" if is_date(name) else name for name in self.visits.names], object)
        return {name: covariates[name] for name in wanted if name in covariates} | {"visit": visit}

    def _reasons(self, withdrawn: Withdrawn) -> np.ndarray:
        """The first reason that keeps each participant out, or nothing."""
        records, matched = self.records, self.matched
        gone = [one in withdrawn or (records.is_biobank and one[0] == "-") for one in records.ids]
        stages = [np.where(gone, WITHDRAWN, ""), self.visits.problems, self.outcomes.problems]
        if "age" in matched:
            stages.append(np.where(np.isnan(matched["age"]), "no age", ""))
        if "sex" in matched:
            stages.append(np.where(matched["sex"] == "", "no sex", ""))
        if ages := self._settings.age:
            if "age" not in self.covariates:
                raise InputError(f"--age needs a column of ages, and {records.path} has none")
            years = np.floor(self.covariates["age"])
            stages.append(
                np.where((ages[0] <= years) & (years <= ages[1]), "", "outside the age range")
            )
        reasons = np.full(len(gone), "", object)
        for stage in reversed(stages):
            reasons[stage != ""] = stage[stage != ""]
        return reasons
