"""Compare the segmenter, and a second annotator, with the expert masks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dart import metrics
from dart.images.crop import crop, resize
from dart.measure.fractal import skeleton
from dart.measure.traits import TRAITS, measure
from dart.scoring.segmenter import Segmentation, Segmenter
from dart.training.vessels.annotations import Annotation

Row = dict[str, Any]
_OVERLAPS = ("dice", "centre_line_dice")


def compare(segmenter: Segmenter, redraw: Any, annotation: Annotation) -> Row:
    """One image's figures. Overlaps are taken at the mask's own size.

    `redraw` turns patch codes into logits, or is None.
    """
    photograph, expert = annotation.read(segmenter.size)
    found = segmenter(photograph)
    lines = skeleton(expert)
    row: Row = {"path": annotation.path, "source": annotation.source}

    def record(who: str, mask: np.ndarray, traits: dict[str, float]) -> None:
        overlaps = (
            metrics.dice(mask, expert),
            metrics.centre_line_dice(mask, skeleton(mask), expert, lines),
        )
        figures = {**dict(zip(_OVERLAPS, overlaps, strict=True)), **traits}
        row.update({f"{who}_{name}": value for name, value in figures.items()})

    record("model", found.at_full_size(expert.shape) > 0.5, measure(found.mask, found.visible))
    if (second := annotation.second_mask(expert.shape)) is not None:
        record("second", second, _traits(second, found))
    row.update({f"expert_{name}": value for name, value in _traits(expert, found).items()})
    if redraw:
        drawn = replace(found, logits=redraw(found.codes))
        row["patch_dice"] = metrics.dice(drawn.at_full_size(expert.shape) > 0.5, expert)
    return row


def _traits(mask: np.ndarray, found: Segmentation) -> dict[str, float]:
    """Traits of a drawn mask at its own resolution, so that no fine vessel is lost."""
    side = found.retina.box(mask.shape[1])[2]
    shown = resize(found.visible * np.uint8(255), side, side) > 127
    return measure((crop(mask * np.uint8(255), found.retina, side) > 127) & shown, shown)


def summarise(rows: Sequence[Row]) -> dict[str, Any]:
    """Per source and over all, where correlations are taken after removing sources' means."""
    sources = sorted({row["source"] for row in rows})
    return {
        "sources": {s: _summary([row for row in rows if row["source"] == s]) for s in sources},
        "all": _summary(rows),
    }


def _summary(rows: Sequence[Row]) -> dict[str, Any]:
    summary = _against_expert("model", rows)
    if "patch_dice" in rows[0]:
        summary["patch_dice"] = float(_column(rows, "patch_dice").mean())
    if twice := [row for row in rows if "second_dice" in row]:
        summary["second_annotator"] = _against_expert("second", twice)
    return summary


def _against_expert(who: str, rows: Sequence[Row]) -> dict[str, Any]:
    sources = [row["source"] for row in rows]
    traits = {}
    for name in TRAITS:
        found, expert = _column(rows, f"{who}_{name}"), _column(rows, f"expert_{name}")
        errors = (found - expert)[np.isfinite(found - expert)]
        bias = float(errors.mean()) if len(errors) else np.nan
        traits[name] = {"pearson": metrics.pearson(found, expert, sources), "bias": bias}
    overlaps = {name: float(_column(rows, f"{who}_{name}").mean()) for name in _OVERLAPS}
    return {"images": len(rows), **overlaps, "traits": traits}


def _column(rows: Sequence[Row], name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], float)
