"""Find the retinal circle in a photograph."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

_THUMBNAIL = 256
_EDGE_POINTS = 96
_SPECK = np.ones((5, 5), np.uint8)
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
).T


@dataclass(frozen=True)
class Circle:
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

    def to_crop(self, pixel: complex, width: int) -> complex:
        """From x + iy in an image's pixels to a place in the circle's square, whose side is 1."""
        left, top, side = self.box(width)
        return (pixel + complex(0.5 - left, 0.5 - top)) / side

    def to_pixel(self, place: complex, width: int) -> complex:
        left, top, side = self.box(width)
        return place * side - complex(0.5 - left, 0.5 - top)


class _Edge(NamedTuple):
    contour: np.ndarray
    circle: tuple[float, float, float]
    support: float  # the share of the edge that bears the circle out


def find_circle(image: np.ndarray) -> Circle | None:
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
    is_light = max(background) > _DARK_BACKGROUND
    if edge.support < _CLEAR_SUPPORT:
        # A glowing surround, as on scanned film, passes a threshold meant for dark retinas.
        brighter = _edge(distance, 0.3)
        if brighter and brighter.support > max(_GOOD_SUPPORT, edge.support + 0.15):
            edge, is_light = brighter, True
    (x, y, radius), to_unit = edge.circle, (1 / size[0], height / size[1] / width)
    outline = (cv2.convexHull(edge.contour)[:, 0] + 0.5) * to_unit if is_light else None
    return Circle((x + 0.5) * to_unit[0], (y + 0.5) * to_unit[1], radius / size[0], outline)


def _background(small: np.ndarray) -> list[int]:
    """The colour that most corner pixels share, or black where the retina fills the frame."""
    ends = [0, 1, -2, -1] if min(small.shape[:2]) > 1 else [0]
    corners = small.take(ends, 0).take(ends, 1).reshape(-1, 3).tolist()
    colour = [sorted(channel)[len(corners) // 2] for channel in zip(*corners, strict=True)]
    red, green, blue = colour
    agreeing = sum(max(abs(r - red), abs(g - green), abs(b - blue)) <= 8 for r, g, b in corners)
    return colour if agreeing > 0.6 * len(corners) else [0, 0, 0]


def _distance(small: np.ndarray, background: list[int]) -> np.ndarray:
    apart = cv2.absdiff(small, (*background, 0)) if any(background) else small  # type: ignore[call-overload]
    red, green, blue = cv2.split(apart)
    return cv2.max(cv2.max(red, green), blue)


def _edge(distance: np.ndarray, share: float) -> _Edge | None:
    """The edge of the largest region that stands out by `share` of what the brightest does."""
    samples = distance[::4, ::4].ravel()
    bright = np.bincount(samples).cumsum().searchsorted(int(0.95 * (len(samples) - 1)) + 1)
    threshold = max(3.0, share * int(bright))
    _, mask = cv2.threshold(distance, threshold, 1, cv2.THRESH_BINARY)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SPECK)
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
    x, y = contour[:, 0].T
    free = (x + 1j * y)[(x > 0) & (y > 0) & (x < size[0] - 1) & (y < size[1] - 1)]
    if len(free) < _EDGE_POINTS // 2:
        return None
    points = free[np.arange(_EDGE_POINTS) * len(free) // _EDGE_POINTS]
    a, b, c = points[_TRIPLES]
    with np.errstate(all="ignore"):
        ratio = (c - a) / (b - a)
        centres = a + (b - a) * (ratio - np.abs(ratio) ** 2) / (2j * ratio.imag)
        radii = np.abs(a - centres)
        offsets = np.abs(points - centres[:, None]) - radii[:, None]
    on_circle = np.abs(offsets) < _ON_CIRCLE
    votes = on_circle.sum(axis=1) - 2 * (offsets > 2 * _ON_CIRCLE).sum(axis=1)
    short, long = sorted(side - 1 for side in cv2.boundingRect(contour)[2:])
    votes[~(radii < 0.8 * long)] = 0
    best = votes.argmax()
    # Some collections stretch the retina to fill a square. No circle fits both its sides.
    fills_square = short > 0.95 * long and cv2.contourArea(contour) > 0.75 * short * long
    support = int(votes[best]) / _EDGE_POINTS
    if support < (_CLEAR_SUPPORT if fills_square else _LEAST_SUPPORT):
        return None
    return _Edge(contour, _nearest_circle(points[on_circle[best]]), support)


def _nearest_circle(points: np.ndarray) -> tuple[float, float, float]:
    """By least squares, which about the points' mean has a closed form."""
    mean = complex(points.sum()) / len(points)
    z = points - mean
    squares = (z * z.conj()).real
    total, skew, moment = float(squares.sum()), complex((z * z).sum()), complex((squares * z).sum())
    shift = (total * moment - skew * moment.conjugate()) / (total**2 - abs(skew) ** 2 + 1e-9)
    # Contours run through the outermost pixels' centres, half a pixel inside the edge.
    radius = (total / len(points) + abs(shift) ** 2) ** 0.5 + 0.5
    return (mean + shift).real, (mean + shift).imag, radius


def _bounding_circle(contour: np.ndarray) -> _Edge:
    left, top, width, height = cv2.boundingRect(contour)
    return _Edge(
        contour, (left + (width - 1) / 2, top + (height - 1) / 2, max(width, height) / 2), 0
    )
