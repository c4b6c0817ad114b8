"""The traits measured on a vessel mask."""

import numpy as np

from dart.measure.fractal import dimensions, skeleton
from dart.measure.segments import trace

TRAITS = ("fd", "d1", "d2", "vessel_density", "calibre", "tortuosity", "branch_density")
MEASURED = "_measured"
_LEAST_AREA = 0.005  # of the square: less is a few specks, whose dimension means nothing
_SHORTEST_CURVE = 0.03  # retinal diameters: on less, pixels decide the shape


def measure(mask: np.ndarray, visible: np.ndarray) -> dict[str, float]:
    """Traits of a square mask whose side is one retinal diameter; NaN where there are none.

    `visible` marks the pixels that show retina.
    """
    size, area = len(mask), np.count_nonzero(mask)
    density = area / (np.count_nonzero(visible) or np.nan)
    if area < _LEAST_AREA * size**2:
        return dict.fromkeys(TRAITS, np.nan) | {"vessel_density": density}
    lines = skeleton(mask)
    segments = trace(lines)
    length = segments.arcs.sum() or np.nan
    curves = (segments.arcs >= _SHORTEST_CURVE * size) & (segments.chords > 0)
    values = (
        *dimensions(lines, [0, 1, 2]),
        density,
        area / length / size,
        segments.arcs[curves].sum() / (segments.chords[curves].sum() or np.nan),
        segments.branch_points / (length / size),
    )
    return dict(zip(TRAITS, map(float, values), strict=True))
