"""`dart cohort` and `dart.cohort`: a participant table to matched sets."""

from typing import Any

import pyarrow as pa

from dart.cohorts.balance import LIMIT, unbalanced
from dart.cohorts.selection import Selection, select
from dart.cohorts.stored import FORMAT_VERSION, cohort_file, read_summary
from dart.errors import InputError
from dart.settings.cohort import Cohort, CohortInMemory
from dart.storage import files, formats
from dart.tables import export
from dart.workflows.in_memory import as_files

_BESIDE = ("table1.csv", "balance.csv", "excluded.csv", "summary.json")
_LEAST_KEPT = 0.95


def cohort(table: Any, out: Any = None, **options: Any) -> pa.Table:
    """The matched sets, as `dart cohort` chooses them. Files are written only if `out` is given.

    `table`, `scores` and `events` are paths, Arrow tables or data frames.
    """
    with as_files({"table": table, **options}) as values:
        if out is None:
            settings = CohortInMemory.parse(values)
            return _labelled(select(settings), settings)[0]
        return _write(Cohort.parse(values | {"out": out}))[0]


def run(settings: Cohort) -> str:
    _, summary = _write(settings)
    cases, eligible = summary["cases"], summary["eligible_cases"]
    lines = [
        f"{cases:,} of {eligible:,} eligible cases, with {summary['controls']:,} controls, "
        f"matched on {', '.join(summary['matched_on'])}."
    ]
    if summary["not_in_table"]:
        lines.append(f"Not in the table, so not matched on: {', '.join(summary['not_in_table'])}.")
    if summary["follow_up_assumed"]:
        lines.append("The table has no dates of death or loss, so everyone counts as followed up.")
    for name, count in summary["unknown_participants"].items():
        lines += [f"Participants in the {name} but not in the table: {count:,}."] * bool(count)
    if cases < _LEAST_KEPT * eligible:
        lines.append(
            f"{eligible - cases:,} cases have no control of the same sex, visit and centre whose "
            f"age is within {settings.caliper:g} years (see --caliper)."
        )
    worst = ", ".join(
        f"{name} ({value:+.2f})" for name, value in unbalanced(summary["balance"]).items()
    )
    lines.append(
        f"Still unbalanced: {worst}."
        if worst
        else f"Every matched variable's standardised difference is under {LIMIT}."
    )
    lines.append(f"{'Left out':58}{'cases':>8}{'non-cases':>11}{'unknown':>9}")
    for row in summary["excluded"]:
        lines.append(f"{row['reason']:58}{row['case']:8,}{row['non-case']:11,}{row['unknown']:9,}")
    return "\n".join([*lines, f"Cohort: {cohort_file(settings.out)}"])


def _options(settings: CohortInMemory) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude={*settings.locations(), "overwrite"})


def _labelled(selection: Selection, settings: CohortInMemory) -> tuple[pa.Table, dict[str, Any]]:
    header = formats.header("cohort", FORMAT_VERSION)
    summary = header | {"settings": _options(settings)} | selection.summary
    return selection.cohort.replace_schema_metadata(formats.as_metadata(header)), summary


def _write(settings: Cohort) -> tuple[pa.Table, dict[str, Any]]:
    path = cohort_file(settings.out)
    export.check_name(path)
    _claim(path, settings)
    selection = select(settings)
    table, summary = _labelled(selection, settings)
    balance = pa.Table.from_pylist(summary["balance"]) if summary["balance"] else None
    counts = {
        "variable": "participants",
        "cases": f"{summary['cases']:,}",
        "controls": f"{summary['controls']:,}",
    }
    first = [counts | {"standardised_difference": None}] + [
        {name: row[name] for name in counts} | {"standardised_difference": row["after"]}
        for row in summary["balance"]
    ]
    export.write(cohort_file(settings.out, "table1.csv"), pa.Table.from_pylist(first))
    if balance:
        export.write(
            cohort_file(settings.out, "balance.csv"), balance.drop_columns(["cases", "controls"])
        )
    export.write(cohort_file(settings.out, "excluded.csv"), selection.excluded)
    export.write(path, table)
    files.write_json(
        cohort_file(settings.out, "summary.json"), summary | {"sha256": files.digest(path)}
    )
    return table, summary


def _claim(path: str, settings: Cohort) -> None:
    """A cohort is replaced unasked only by a rerun with the same options, and if it is unedited."""
    paths = [path, *(cohort_file(settings.out, name) for name in _BESIDE)]
    if path == files.absolute(settings.table):
        raise InputError(f"{path} is the participant table itself: choose another name")
    if settings.overwrite or not (found := next(filter(files.exists, paths), None)):
        return
    earlier = read_summary(settings.out)
    if earlier.get("settings") != _options(settings) or (
        found == path and earlier["sha256"] != files.digest(path)
    ):
        raise InputError(
            f"{found} was not written by dart with these options, or has been edited: "
            "choose another name, or pass --overwrite"
        )
