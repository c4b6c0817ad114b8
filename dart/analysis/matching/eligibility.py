"""Who may be a case and who a control, and what they are matched on."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from dart.analysis.matching.stored import FIXED_COLUMNS
from dart.errors import InputError
from dart.population.covariates import Covariates
from dart.population.definitions import Definition, define
from dart.population.fields import variable
from dart.population.people import People
from dart.population.photographs import is_date
from dart.settings.cohort import CohortInMemory
from dart.tables.dates import DAY

PAPERS_VARIABLES = ("age", "sex", "ethnicity", "diabetes", "hypertension", "obesity")


class Candidates:
    def __init__(self, settings: CohortInMemory) -> None:
        self._settings, self._match = settings, list(map(variable, settings.match))
        case = settings.case and variable(settings.case)
        self.definition = outcome = Definition(column=case) if case else define(settings.outcome)
        self.people = people = People(
            settings, settings.scores, outcome, settings.when, settings.match, settings.good_only
        )
        self.records, self.visits = people.records, people.visits
        self.outcomes = people.finder.yes_or_no(case) if case else people.finder.find(outcome)
        if self.outcomes.is_number:
            raise InputError(
                f"{outcome.name!r} holds numbers, and matching needs yes or no: use dart associate"
            )
        self._own = {outcome.name, *(["bmi"] if outcome.built_in == "obesity" else [])}
        self.covariates = {
            name: values
            for name, values in people.covariates.items()
            if name not in (*self._own, *FIXED_COLUMNS)
        }
        self.matched = self._matched()
        self.reasons = self._reasons()

    def eligible(self, is_case: bool) -> np.ndarray:
        rows = self.people.in_order((self.reasons == "") & (self.outcomes.values == is_case))
        if not len(rows):
            lost = Counter(self.reasons[self.outcomes.values != (not is_case)].tolist())
            why = ", ".join(f"{count:,} {reason}" for reason, count in lost.most_common(3))
            kind = "cases" if is_case else "controls"
            raise InputError(f"too few {kind}: none is eligible ({why or 'the table has none'})")
        return rows

    def at_risk(self) -> Callable[[int, np.ndarray], np.ndarray] | None:
        """Of a case and some others: who was followed and free of the event on the case's date."""
        start, event = self.visits.days, self.outcomes.days
        if self._settings.when == "past" or event is None:
            return None
        ends = (self.records.earliest(name) for name in ("death_date", "lost_date"))
        last = np.fmin.reduce([*ends, event - DAY])
        return lambda case, rows: (start[rows] <= event[case]) & ~(last[rows] < event[case])

    def _matched(self) -> Covariates:
        """Visit and centre always count, since cameras differ between them."""
        covariates, names = self.covariates, [name for name in self._match if name != "visit"]
        if absent := [name for name in names if name not in covariates]:
            raise InputError(
                f"cannot match on {absent[0]!r}: it is the outcome, or not in the table"
            )
        for name in [] if self._match else sorted({"age", "sex"} - {*covariates, *self._own}):
            self.records.require(name, ": add it, or name the columns to match on with --match")
        wanted = (*(names if self._match else PAPERS_VARIABLES), "centre")
        visit = np.array(["" if is_date(name) else name for name in self.visits.names], object)
        return {name: covariates[name] for name in wanted if name in covariates} | {"visit": visit}

    def _reasons(self) -> np.ndarray:
        records, matched, stages = self.records, self.matched, [self.outcomes.problems]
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
        return self.people.reasons(*stages)
