"""What tuning and evaluating a classifier share: their inputs, and their results."""

from typing import Any

import numpy as np
import pyarrow as pa

from dart import __version__
from dart.cohorts.balance import balance
from dart.cohorts.stored import read_cohort, read_summary
from dart.outcomes import discrimination
from dart.outcomes.classifier import RESULTS_VERSION, SCORE
from dart.outcomes.features import with_images
from dart.outcomes.odds import odds_ratios
from dart.reports import study as study_report
from dart.scoring.stored import ScoreTable
from dart.settings.study import Study
from dart.storage import files, formats
from dart.tables import export
from dart.tables.withdrawals import Withdrawn

RESULTS = METRICS, REPORT, PREDICTIONS = "metrics.json", "report.html", "predictions.parquet"


class Data:
    """The cohort's sets that have scores, and each member's rows in those."""

    def __init__(self, settings: Study) -> None:
        self.withdrawn = Withdrawn(settings.exclude)
        listed = read_cohort(settings.cohort, self.withdrawn)
        self.scores = ScoreTable(settings.scores)
        self.cohort, self.rows = with_images(listed, self.scores)
        self.left_out = len(listed.participants) - len(self.cohort.participants)


def publish(
    data: Data,
    scores: dict[str, np.ndarray],
    folds: np.ndarray | None,
    more: dict[str, Any],
    settings: Study,
) -> dict[str, Any]:
    """Write the figures, the predictions and the report. `folds` is None for an external cohort."""
    cohort, out = data.cohort, files.absolute(settings.out)
    variance = 1 if folds is None else discrimination.CROSS_VALIDATION_VARIANCE
    metrics = {
        "format_version": RESULTS_VERSION,
        "dart": __version__,
        "note": settings.note,
        "cases": int(cohort.is_case.sum()),
        "controls": int((~cohort.is_case).sum()),
        "left_out": data.left_out,
        "weights": {one["model"]: one["hash"] for one in reversed(data.scores.weights.values())},
        **discrimination.compare(scores, cohort.is_case, cohort.sets, settings.seed, variance),
        "odds_ratios": odds_ratios(data.scores, data.rows, cohort.is_case, cohort.sets),
        **more,
    }
    columns = {
        "participant": cohort.participants,
        "is_case": cohort.is_case,
        "matched_set": cohort.set_names,
    }
    columns |= {} if folds is None else {"fold": folds}
    header = formats.header("predictions", RESULTS_VERSION) | {"values": SCORE}
    export.write(
        files.join(out, PREDICTIONS),
        pa.table(columns | scores, metadata=formats.as_metadata(header)),
    )
    made = read_summary(settings.cohort)
    page = study_report.report(metrics, scores, cohort.is_case, made, _balance(data, made))
    files.write(files.join(out, REPORT), page)
    files.write_json(files.join(out, METRICS), metrics)
    return metrics


def summary(metrics: dict[str, Any], settings: Study) -> str:
    rows = [study_report.HEADER, *study_report.headline_rows(metrics)]
    width = max(len(row[0]) for row in rows) + 2
    lines = [f"{metrics['cases']:,} cases and {metrics['controls']:,} controls."]
    if metrics["left_out"]:
        lines.append(
            f"Left out, for want of their own or their set's scores: {metrics['left_out']:,}."
        )
    lines += [f"{name:{width}}{within:30}{pooled}" for name, within, pooled in rows]
    return "\n".join([*lines, f"Report: {files.join(settings.out, REPORT)}"])


def _balance(data: Data, made: dict[str, Any]) -> list[dict[str, Any]]:
    """Of the participants analysed, beside the summary's figures from before matching."""
    cohort = data.cohort
    cases, controls = np.flatnonzero(cohort.is_case), np.flatnonzero(~cohort.is_case)
    case_of = dict(zip(cohort.sets[cases].tolist(), cases.tolist(), strict=True))
    sets: dict[int, list[int]] = {}
    for control in controls.tolist():
        sets.setdefault(case_of[cohort.sets[control]], []).append(control)
    before = {row["variable"]: row["before"] for row in made.get("balance", [])}
    rows = balance(cohort.covariates, made.get("matched_on", ()), cases, controls, sets)
    return [row | {"before": before.get(row["variable"])} for row in rows]
