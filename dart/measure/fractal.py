"""Generalised fractal dimensions by the sandbox method (Stosic and Stosic, 2006)."""

from collections.abc import Sequence

import cv2
import numpy as np

from dart.errors import InputError

# Half-widths of the boxes, as fractions of the image: 8 to 128 pixels on STARE's 700.
RADII = np.array([8, 16, 32, 64, 128]) / 700
_MOST_SHADES = 0.3  # of a mask's pixels may lie between background and vessel


def fractal_dimension(mask: np.ndarray, q: float = 0, thin: bool = False) -> float:
    """D(q) of a vessel mask: booleans, 0 and 255, or probabilities. An empty mask gives NaN.

    `thin` first reduces vessels to their centre lines, as `fd_measured` does.
    """
    vessels = as_mask(np.asarray(mask))
    return dimensions(skeleton(vessels) if thin else vessels, [q])[0]


def as_mask(values: np.ndarray) -> np.ndarray:
    is_probability = values.ndim == 2 and values.dtype.kind == "f" and not (values > 1).any()
    channels = values
    if values.ndim == 3 and values.shape[2] <= 4:
        channels = values[..., : 3 if values.shape[2] > 2 else 1]
        values = channels.max(axis=2)
    if values.ndim != 2 or min(values.shape) < 1 or max(values.shape) < 16:
        raise InputError(f"a mask has two dimensions and 16 pixels or more, not {values.shape}")
    peak = max(1, np.nanmax(values))
    if not (is_probability or values.dtype == bool):
        sample = channels[::3, ::3]
        shades = np.atleast_3d((sample > 0.06 * peak) & (sample < 0.94 * peak)).any(axis=2)
        if shades.mean() > _MOST_SHADES:
            raise InputError("this is a photograph, not a mask: dart.segment gives its vessels")
    return values > peak / 2


def skeleton(mask: np.ndarray) -> np.ndarray:
    from skimage.morphology import skeletonize

    return skeletonize(mask)


def dimensions(
    counts: np.ndarray, orders: Sequence[float], side: float | None = None
) -> list[float]:
    """D(q) for each order, of a mask or of counts of points. Every point is a box's centre.

    The boxes are fractions of `side`, which by default is the array's longer one.
    """
    rows, columns = np.divmod(np.flatnonzero(counts > 0), counts.shape[1])
    if not len(rows):
        return [np.nan] * len(orders)
    (height, width), weights = counts.shape, counts[rows, columns] / counts.sum()
    summed = cv2.integral(counts.astype(np.uint8))
    radii = np.unique(np.maximum(1, np.rint(RADII * (side or max(height, width))).astype(int)))
    reach, summed = radii[:, None], summed.ravel()
    top, bottom = np.maximum(rows - reach, 0), np.minimum(rows + reach + 1, height)
    left, right = np.maximum(columns - reach, 0), np.minimum(columns + reach + 1, width)
    top, bottom = top * (width + 1), bottom * (width + 1)
    mass = summed[bottom + right] - summed[top + right] - summed[bottom + left] + summed[top + left]
    moments = np.transpose([_log_mean(mass.astype(float), weights, q - 1) for q in orders])
    return np.polyfit(np.log(2 * radii + 1), moments, 1)[0].tolist()


def _log_mean(mass: np.ndarray, weights: np.ndarray, power: float) -> np.ndarray:
    """For each row, the log of the power mean, which at power 0 is the geometric mean."""
    if power == 0:
        return (np.log(mass) * weights).sum(1)
    return np.log((mass**power * weights).sum(1)) / power
