"""A vessel tree as its centre lines, cut into pieces at the forks, with their widths."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from dart.measure.fractal import skeleton

SPUR = 0.012  # retinal diameters: shorter side twigs are bumps on a vessel's edge
_AROUND = np.ones((3, 3), np.uint8)
_FAINTEST = 0.05  # less probability than this is the background's


@dataclass(frozen=True)
class Piece:
    """Lengths are in pixels. A ring has a chord of 0."""

    path: np.ndarray  # each pixel as x + iy, from one end to the other
    arc: float
    chord: float
    forks: tuple[int, int]  # the one at each end, or 0


class Graph:
    """`diameter` is the retina's, in pixels."""

    def __init__(self, vessels: np.ndarray, diameter: float) -> None:
        self.diameter, self._vessels = diameter, vessels
        self.mask = vessels > 0.5
        self.lines = skeleton(self.mask)
        self.pieces = _trace(self.lines, SPUR * diameter)
        self.arcs = np.array([piece.arc for piece in self.pieces])
        self.chords = np.array([piece.chord for piece in self.pieces])
        sizes = [len(piece.path) for piece in self.pieces]
        # All the pieces' pixels in one row, and the piece that each belongs to.
        self.places = np.concatenate([np.zeros(0, complex), *(one.path for one in self.pieces)])
        self.owners = np.repeat(np.arange(len(sizes)), sizes)
        self.starts = np.cumsum([0, *sizes])

    def along(self, values: np.ndarray) -> np.ndarray:
        """A map's value at each of the `places`."""
        return values[self.places.imag.astype(int), self.places.real.astype(int)]

    def piece_means(self, values: np.ndarray) -> np.ndarray:
        """Of one value for each of the `places`."""
        return np.bincount(self.owners, values, len(self.pieces)) / np.diff(self.starts)

    @cached_property
    def nearest(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat index of every pixel with some vessel, and its nearest of the `places`, or -1.

        A pixel has none if a fork or a spur is nearer, or if it is no part of a vessel's edge.
        """
        gaps, labels = cv2.distanceTransformWithLabels(
            (~self.lines).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        numbers = np.full(np.count_nonzero(self.lines) + 1, -1)
        numbers[self.along(labels)] = np.arange(len(self.places))
        pixels = np.flatnonzero(self._vessels > _FAINTEST)
        is_near = self.mask.ravel()[pixels] | (gaps.ravel()[pixels] < SPUR * self.diameter)
        return pixels, np.where(is_near, numbers[labels.ravel()[pixels].astype(int)], -1)

    @cached_property
    def areas(self) -> np.ndarray:
        """The vessel probability that lies nearest to each of the `places`."""
        pixels, places = self.nearest
        return np.bincount(places + 1, self._vessels.ravel()[pixels], len(self.places) + 1)[1:]

    @cached_property
    def centres(self) -> np.ndarray:
        """The `places` between pixels: each is the middle of the vessel that lies nearest to it."""
        pixels, places = self.nearest
        rows, columns = np.divmod(pixels, self.mask.shape[1])
        weights, count = self._vessels.ravel()[pixels], len(self.places) + 1
        x, y = (np.bincount(places + 1, weights * one, count)[1:] for one in (columns, rows))
        return (x + 1j * y) / self.areas

    @cached_property
    def steps(self) -> np.ndarray:
        """The length that each of the `places` stands for, which leaves the forks out."""
        forks = np.array([np.count_nonzero(piece.forks) for piece in self.pieces])
        return ((self.arcs - 0.5 * forks) / np.diff(self.starts))[self.owners]

    @cached_property
    def widths(self) -> np.ndarray:
        """Of each piece, in retinal diameters."""
        return self.piece_means(self.areas / self.steps) / self.diameter


def _trace(lines: np.ndarray, spur: float) -> list[Piece]:
    line = lines.astype(np.uint8)
    forks = line & (_neighbours(line) > 2)
    _, junctions = cv2.connectedComponents(cv2.dilate(forks, _AROUND))
    parted = line - forks
    is_end = parted & (_neighbours(parted) == 1)
    contours, nesting = cv2.findContours(parted, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    pieces = []
    for index, contour in enumerate(contours):
        if nesting[0, index, 3] >= 0:  # the inner side of a ring
            continue
        x, y = contour[:, 0].T
        ends, path = is_end[y, x].nonzero()[0], x + 1j * y
        # A polygon within a pixel of the line has no staircase, so direction adds no length.
        outline = cv2.arcLength(cv2.approxPolyDP(contour, 1.0, closed=True), closed=True)
        if len(ends) != 2:
            if nesting[0, index, 2] >= 0:
                pieces.append(Piece(path, outline, 0.0, (0, 0)))
            continue
        first, last = ends.tolist()  # the contour runs out and back
        joins = int(junctions[y[first], x[first]]), int(junctions[y[last], x[last]])
        gaps = 1 + 0.5 * sum(map(bool, joins))  # to the ends' far edges and the forks' centres
        if (arc := outline / 2 + gaps) >= spur or (all(joins) and joins[0] != joins[1]):
            pieces.append(
                Piece(path[first : last + 1], arc, abs(path[last] - path[first]) + gaps, joins)
            )
    return pieces


def _neighbours(line: np.ndarray) -> np.ndarray:
    counts = cv2.boxFilter(line, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return counts - line
