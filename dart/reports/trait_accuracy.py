"""The report of `dart evaluate traits`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from dart.metrics import Z_95
from dart.reports.page import Page, figure_of

HEADER = ("Degradation", "Images", "R²", "Pearson", "Spearman", "Bias (SD)", "Fitted line")


class Miss(NamedTuple):
    """One of the largest residuals."""

    name: str
    crop: np.ndarray
    estimate: float
    label: float


def table_rows(figures: dict[str, Any], trait: str) -> list[list[str]]:
    return [
        [
            name.replace("_", " "),
            f"{one['images']:,}",
            *(f"{one[key]:.3f}" for key in ("r2", "pearson", "spearman", "bias_sd")),
            f"{one['slope']:.2f}x {one['intercept']:+.2f}",
        ]
        for name, one in ((name, traits[trait]) for name, traits in figures.items())
    ]


def report(
    figures: dict[str, Any],
    estimates: np.ndarray,
    labels: np.ndarray,
    misses: Sequence[Miss],
    covered: dict[str, Any] | None,
) -> bytes:
    """`estimates` holds the first trait at each severity, for the images in `labels`."""
    page = Page("Trait model accuracy")
    page.notice("This page holds individual data: photographs and their file names.")
    page.paragraph(
        "Estimates from good photographs, clean and degraded, against the labels of the clean "
        "ones. The last row of each table adds the poor photographs, undegraded. "
        "The fitted line predicts the label from the estimate."
    )
    for number, trait in enumerate(figures["clean"]):
        page.heading(trait)
        page.table(HEADER, table_rows(figures, trait))
        if number == 0:
            page.figure(_scatter(estimates, labels), "Scatter and Bland-Altman plots")
            page.paragraph("The largest residuals: clean first, and then at severity 5.")
            page.gallery(
                (one.crop, f"{one.name}\nestimate {one.estimate:.4g}, label {one.label:.4g}")
                for one in misses
            )
            if covered:
                _calibration(page, trait, covered)
    return page.encode()


def _calibration(page: Page, trait: str, covered: dict[str, Any]) -> None:
    page.heading(f"Calibration of {trait}_sd")
    page.paragraph("If the expected error is honest, 1.96 times it covers 95% in every row.")
    names = {"by_severity": ("Severity {}", 0), "by_fifth": ("Fifth {} of the expected errors", 1)}
    rows = [
        [name.format(n), f"{one['sd']:.3g}", f"{one['rms_error']:.3g}", f"{one['covered']:.1%}"]
        for key, (name, first) in names.items()
        for n, one in enumerate(covered[key], first)
    ]
    page.table(("Images", "Mean expected error", "RMS error", "Covered"), rows)


def _scatter(estimates: np.ndarray, labels: np.ndarray) -> Figure:
    figure = figure_of(10, 6.2)
    axes = figure.subplots(2, 3, sharex="row", sharey="row")
    dots: dict[str, Any] = {"s": 6, "alpha": 0.5, "linewidths": 0}
    for (above, below), severity in zip(axes.T, (0, 3, 5), strict=True):
        estimate = estimates[severity]
        above.scatter(estimate, labels, **dots)
        above.axline((np.nanmean(labels),) * 2, slope=1, color="black", linewidth=0.8)
        above.set(title=f"Severity {severity}" if severity else "Clean", xlabel="Estimate")
        errors = estimate - labels
        below.scatter((estimate + labels) / 2, errors, **dots)
        for sds, style in (0, "-"), (-Z_95, "--"), (Z_95, "--"):
            level = np.nanmean(errors) + sds * np.nanstd(errors)
            below.axhline(level, color="black", linewidth=0.8, linestyle=style)
        below.set(xlabel="Mean of estimate and label")
    axes[0, 0].set(ylabel="Label")
    axes[1, 0].set(ylabel="Estimate less label")
    return figure
