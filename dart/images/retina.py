"""Find the retinal circle in a photograph."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

_THUMBNAIL = 256
_EDGE_POINTS = 96
_ON_CIRCLE = 1.2  # thumbnail pixels
_DARK_BACKGROUND = 16
_LEAST_SUPPORT, _GOOD_SUPPORT, _CLEAR_SUPPORT = 0.25, 0.5, 0.7
# Candidate circles pass through three edge points, from close together to far apart.
_TRIPLES = np.array(
    [
        [start, (start + gap) % _EDGE_POINTS, (start + 2 * gap) % _EDGE_POINTS]
        for gap in (8, 17, 32, 42)
        for start in range(0, _EDGE_POINTS, 4)
    ]
)


@dataclass(frozen=True)
class Retina:
    """A circle, in units of the image's width, so that it holds at any resolution.

    `outline` bounds the retina where the background is too light to pass for black.
    """

    x: float
    y: float
    radius: float
    outline: np.ndarray | None = None

    def box(self, width: int) -> tuple[int, int, int]:
        """Left, top and side of the circle's square, in an image `width` pixels wide."""
        side = max(1, round(2 * self.radius * width))
        return round(self.x * width - side / 2), round(self.y * width - side / 2), side


class _Edge(NamedTuple):
    contour: np.ndarray
    circle: tuple[float, float, float]
    support: float  # the share of the edge that bears the circle out


def find_retina(image: np.ndarray) -> Retina | None:
    """Locate the retina in an RGB image. A frame of one flat colour gives None."""
    height, width = image.shape[:2]
    shrink = min(1.0, _THUMBNAIL / max(height, width))
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    small = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    background = _background(small)
    distance = _distance(small, background)
    edge = _edge(distance, 0.1)
    if edge is None:
        return None
    is_light = background.max() > _DARK_BACKGROUND
    if edge.support < _CLEAR_SUPPORT:
        # A glowing surround, as on scanned film, passes a threshold meant for dark retinas.
        brighter = _edge(distance, 0.3)
        if brighter and brighter.support > max(_GOOD_SUPPORT, edge.support + 0.15):
            edge, is_light = brighter, True
    to_unit = np.array([1 / size[0], height / size[1] / width])
    x, y = (np.array(edge.circle[:2]) + 0.5) * to_unit
    outline = (cv2.convexHull(edge.contour)[:, 0] + 0.5) * to_unit if is_light else None
    return Retina(x, y, edge.circle[2] / size[0], outline)


def _background(small: np.ndarray) -> np.ndarray:
    """The colour that most corner pixels share, or black where the retina fills the frame."""
    ends = [0, 1, -2, -1] if min(small.shape[:2]) > 1 else [0]
    corners = small[np.ix_(ends, ends)].reshape(-1, 3).astype(np.int16)
    colour = np.sort(corners, axis=0)[len(corners) // 2]
    agreeing = (np.abs(corners - colour).max(axis=1) <= 8).mean()
    return colour if agreeing > 0.6 else np.zeros(3, np.int16)


def _distance(small: np.ndarray, background: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(small, (*background.tolist(), 0)))  # type: ignore[call-overload]
    return cv2.max(cv2.max(red, green), blue)


def _edge(distance: np.ndarray, share: float) -> _Edge | None:
    """The edge of the largest region that stands out by `share` of what the brightest does."""
    samples = np.sort(distance[::4, ::4], axis=None)
    threshold = max(3.0, share * samples[int(0.95 * (len(samples) - 1))])
    _, mask = cv2.threshold(distance, threshold, 1, cv2.THRESH_BINARY)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=cv2.contourArea, default=None)
    if contour is None or len(contour) < _EDGE_POINTS // 2:
        return None
    return _fit_circle(contour, distance.shape[::-1]) or _bounding_circle(contour)


def _fit_circle(contour: np.ndarray, size: tuple[int, ...]) -> _Edge | None:
    """The circle that most of the edge lies on and little of it lies beyond.

    Flat cuts and shadows put edge points inside the true circle; only a camera's notch or
    burnt-in text puts any outside it.
    """
    pixels = contour[:, 0]
    free = pixels[((pixels > 0) & (pixels < np.array(size) - 1)).all(axis=1)]
    if len(free) < _EDGE_POINTS // 2:
        return None
    picks = np.arange(_EDGE_POINTS) * len(free) // _EDGE_POINTS
    points = free[picks] @ np.array([1, 1j])
    a, b, c = points[_TRIPLES].T
    with np.errstate(all="ignore"):
        ratio = (c - a) / (b - a)
        centres = a + (b - a) * (ratio - np.abs(ratio) ** 2) / (2j * ratio.imag)
        radii = np.abs(a - centres)
        offsets = np.abs(points - centres[:, None]) - radii[:, None]
    on_circle = np.abs(offsets) < _ON_CIRCLE
    votes = on_circle.sum(axis=1) - 2 * (offsets > 2 * _ON_CIRCLE).sum(axis=1)
    extent = np.ptp(pixels, axis=0)
    votes[~(radii < 0.8 * extent.max())] = 0
    best = votes.argmax()
    # Some collections stretch the retina to fill a square. No circle fits both its sides.
    fills_square = (
        extent.min() > 0.95 * extent.max() and cv2.contourArea(contour) > 0.75 * extent.prod()
    )
    support = votes[best] / _EDGE_POINTS
    if support < (_CLEAR_SUPPORT if fills_square else _LEAST_SUPPORT):
        return None
    edge = points[on_circle[best]]
    terms = np.column_stack([2 * edge.real, 2 * edge.imag, np.ones(len(edge))])
    x, y, rest = np.linalg.lstsq(terms, np.abs(edge) ** 2)[0]
    # Contours run through the outermost pixels' centres, half a pixel inside the edge.
    return _Edge(contour, (x, y, np.sqrt(rest + x * x + y * y) + 0.5), support)


def _bounding_circle(contour: np.ndarray) -> _Edge:
    left, top, width, height = cv2.boundingRect(contour)
    return _Edge(
        contour, (left + (width - 1) / 2, top + (height - 1) / 2, max(width, height) / 2), 0
    )
