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
from dart.reports.page import Page, figure_of
from dart.tables.identity import fellow_eyes

TITLE = "Retinal scores"
_SHOWN = 8
_MOST_REASONS = 20
_MOST_PLOTS = 12


def report(table: pa.Table, thumbnails: Callable[[list[int]], list[np.ndarray | None]]) -> bytes:
    """`thumbnails` draws the photographs of some of the table's rows."""
    rows = {name: table[name].to_numpy() for name in table.column_names}
    numbers = {
        name: values
        for name, values in rows.items()
        if pa.types.is_floating(table[name].type) and np.isfinite(values).any()
    }
    page = Page(TITLE)
    page.notice(
        "This page holds individual data: photographs, file names and their values. "
        "Keep it where the photographs may be kept. It is for research, not diagnosis."
    )
    _counts(page, rows["status"], rows["reason"])
    if numbers:
        page.heading("Distributions")
        page.figure(_histograms(numbers), "A histogram of each column")
        _fellow_eyes(page, rows, numbers)
    ok = np.flatnonzero(rows["status"] == "ok")
    ranked = ok[np.argsort(-numbers["quality"][ok], kind="stable")] if "quality" in numbers else ok
    best = min(_SHOWN, -(-len(ranked) // 2))
    galleries = {
        "The best photographs": ranked[:best],
        "The worst that were scored": ranked[best:][::-1][:_SHOWN],
        "Ungradable": np.flatnonzero(rows["status"] == "ungradable")[:_SHOWN],
    }
    shown = [name for name in (*list(numbers)[:1], "fd_sd", "quality") if name in numbers]
    for title, chosen in galleries.items():
        if len(chosen):
            page.heading(title)
            captions = [
                rows["path"][n].rpartition("/")[2]
                + "\n"
                + (
                    ", ".join(f"{name} {numbers[name][n]:.3f}" for name in dict.fromkeys(shown))
                    if rows["status"][n] == "ok"
                    else rows["reason"][n]
                )
                for n in chosen
            ]
            page.gallery(zip(thumbnails(chosen.tolist()), captions, strict=True))
    page.paragraph(
        "Each picture is the crop that was scored. Arteries are red, veins blue, the disc green, "
        "the cup yellow and the fovea white."
    )
    return page.encode()


def _counts(page: Page, statuses: np.ndarray, reasons: np.ndarray) -> None:
    page.heading("Counts")
    counts = Counter(statuses.tolist())
    lines = [(s, f"{counts[s]:,}", f"{counts[s] / max(1, len(statuses)):.1%}") for s in STATUSES]
    page.table(("Status", "Images", "Share"), lines)
    # What a decoder adds in brackets differs from file to file.
    causes = Counter(
        f"{s}: {re.sub(r' [(].*', '', r)}" for s, r in zip(statuses, reasons, strict=True) if r
    )
    if causes:
        page.table(
            ("Reason", "Images"),
            [(cause, f"{n:,}") for cause, n in causes.most_common(_MOST_REASONS)],
        )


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


def _fellow_eyes(page: Page, rows: dict[str, np.ndarray], numbers: dict[str, np.ndarray]) -> None:
    page.heading("Left against right")
    pairs = np.array(fellow_eyes(rows, np.flatnonzero(rows["status"] == "ok").tolist()))
    page.paragraph(
        f"Pairs of eyes: {len(pairs):,}. Images that do not say which eye they show: "
        f"{sum(eye is None for eye in rows['eye']):,}."
    )
    if len(pairs):
        figure = figure_of(10, 3.3)
        names = list(
            dict.fromkeys(
                n for n in (next(iter(numbers)), "vessel_density", "quality") if n in numbers
            )
        )
        for axis, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
            left, right = numbers[name][pairs].T
            axis.plot(
                left, right, ".", markersize=3, alpha=max(0.05, min(1, 20 / len(pairs) ** 0.5))
            )
            axis.axline((np.nanmean(numbers[name]),) * 2, slope=1, color="grey", linewidth=0.8)
            axis.set(
                title=f"{name[:24]}: r = {pearson(left, right):.2f}", xlabel="Left", ylabel="Right"
            )
        page.figure(figure, "Each participant's left eye against their right")
