"""The report of `dart score`."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from dart.errors import STATUSES
from dart.measure.traits import MEASURED
from dart.metrics import pearson
from dart.reports.page import figure_of, render
from dart.scoring.estimators import LANDMARKS
from dart.tables.identity import fellow_eyes

_SHOWN = 8
_MOST_REASONS = 20
_MOST_PLOTS = 20


def report(table: pa.Table, thumbnails: Callable[[list[int]], list[np.ndarray | None]]) -> bytes:
    """`thumbnails` draws the photographs of some of the table's rows."""
    rows = {name: table[name].to_numpy() for name in table.column_names}
    numbers = {
        name: values
        for name, values in rows.items()
        if pa.types.is_floating(table[name].type)
        and name not in LANDMARKS
        and np.isfinite(values).any()
    }
    ok = np.flatnonzero(rows["status"] == "ok")
    ranked = ok[np.argsort(-numbers["quality"][ok], kind="stable")] if "quality" in numbers else ok
    best = min(_SHOWN, -(-len(ranked) // 2))
    galleries = {
        "The best photographs": ranked[:best],
        "The worst that were scored": ranked[best:][::-1][:_SHOWN],
        "Ungradable": np.flatnonzero(rows["status"] == "ungradable")[:_SHOWN],
    }
    shown = [name for name in (*list(numbers)[:1], "fd_sd", "quality") if name in numbers]

    def caption(row: int) -> str:
        values = ", ".join(f"{name} {numbers[name][row]:.3f}" for name in dict.fromkeys(shown))
        said = values if rows["status"][row] == "ok" else rows["reason"][row]
        name = (rows["path"][row] or f"Row {row}").rpartition("/")[2]
        return f"{name}\n{said}"

    pairs = np.array(fellow_eyes(rows, ok.tolist()))
    counts = Counter(rows["status"].tolist())
    return render(
        "scores.html",
        counts=[(s, f"{counts[s]:,}", f"{counts[s] / max(1, len(table)):.1%}") for s in STATUSES],
        reasons=_reasons(rows["status"], rows["reason"]),
        histograms=numbers and _histograms(numbers),
        pairs=f"{len(pairs):,}",
        unknown_eyes=f"{table['eye'].null_count:,}",
        fellows=numbers and len(pairs) and _fellow_eyes(pairs, numbers),
        trait=next(iter(numbers), None),
        against_quality="quality" in list(numbers)[1:] and _against_quality(numbers),
        galleries={
            title: zip(thumbnails(chosen.tolist()), map(caption, chosen.tolist()), strict=True)
            for title, chosen in galleries.items()
            if len(chosen)
        },
    )


def _reasons(statuses: np.ndarray, reasons: np.ndarray) -> list[tuple[str, str]]:
    # What a decoder adds in brackets differs from file to file.
    causes = Counter(
        f"{s}: {re.sub(r' [(].*', '', r)}" for s, r in zip(statuses, reasons, strict=True) if r
    )
    return [(cause, f"{n:,}") for cause, n in causes.most_common(_MOST_REASONS)]


def _histograms(numbers: dict[str, np.ndarray]) -> Figure:
    estimates = [name for name in numbers if not name.endswith(MEASURED)]
    names = (estimates or list(numbers))[:_MOST_PLOTS]
    rows = -(-len(names) // 5)
    figure = figure_of(10, 2.1 * rows)
    for number, name in enumerate(names, 1):
        axis = figure.add_subplot(rows, 5, number)
        pair = [
            values[np.isfinite(values)]
            for one in (name, name + MEASURED)
            if (values := numbers.get(one)) is not None
        ]
        bins = np.histogram_bin_edges(np.concatenate(pair), 30).tolist()
        axis.hist(pair[0], bins, label="estimated")
        for measured in pair[1:]:
            axis.hist(measured, bins, histtype="step", label="measured")
        if number == 1 and len(pair) == 2:
            axis.legend(fontsize=7)
        axis.set_title(name[:24], fontsize=10)
        axis.tick_params(labelsize=7)
    return figure


def _against_quality(numbers: dict[str, np.ndarray]) -> Figure:
    first = next(iter(numbers))
    names = [name for name in (first, first + MEASURED) if name in numbers]
    figure = figure_of(4.5 * len(names), 3.3)
    axes = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for axis, name in zip(axes, names, strict=True):
        quality, values = numbers["quality"], numbers[name]
        axis.plot(quality, values, ".", markersize=3, alpha=_opacity(len(values)))
        axis.set(title=f"{name[:24]}: r = {pearson(quality, values):.2f}", xlabel="quality")
    return figure


def _opacity(dots: int) -> float:
    return max(0.05, min(1, 20 / dots**0.5))


def _fellow_eyes(pairs: np.ndarray, numbers: dict[str, np.ndarray]) -> Figure:
    figure = figure_of(10, 3.3)
    wanted = dict.fromkeys([next(iter(numbers)), "vessel_density", "quality"])
    names = [name for name in wanted if name in numbers]
    for axis, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        left, right = numbers[name][pairs].T
        axis.plot(left, right, ".", markersize=3, alpha=_opacity(len(pairs)))
        axis.axline((np.nanmean(numbers[name]),) * 2, slope=1, color="grey", linewidth=0.8)
        axis.set(
            title=f"{name[:24]}: r = {pearson(left, right):.2f}", xlabel="Left", ylabel="Right"
        )
    return figure
