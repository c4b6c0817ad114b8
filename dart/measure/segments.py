"""Cut a vessel skeleton into the segments between its branch points."""

from collections import Counter
from dataclasses import dataclass

import cv2
import numpy as np

_SPUR = 0.012  # of the image's side: shorter side twigs are bumps on a vessel's edge
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Segments:
    """Each segment's length and the distance between its ends, in pixels."""

    arcs: np.ndarray
    chords: np.ndarray
    branch_points: int


def trace(skeleton: np.ndarray) -> Segments:
    line = skeleton.astype(np.uint8)
    forks = line & (_neighbours(line) > 2)
    _, junctions = cv2.connectedComponents(cv2.dilate(forks, _AROUND))
    pieces = line - forks
    is_end = pieces & (_neighbours(pieces) == 1)
    contours, nesting = cv2.findContours(pieces, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    arcs, chords = [], []
    meeting: Counter[int] = Counter()
    for index, contour in enumerate(contours):
        if nesting[0, index, 3] >= 0:  # the inner side of a ring
            continue
        points = contour[:, 0]
        ends = points[is_end[points[:, 1], points[:, 0]] > 0].tolist()
        # A polygon within a pixel of the line has no staircase, so direction adds no length.
        outline = cv2.arcLength(cv2.approxPolyDP(contour, 1.0, closed=True), closed=True)
        if len(ends) != 2:
            if nesting[0, index, 2] >= 0:
                arcs.append(outline)
                chords.append(0.0)
            continue
        (x0, y0), (x1, y1) = ends
        joins = [int(label) for label in (junctions[y0, x0], junctions[y1, x1]) if label]
        gaps = 1 + 0.5 * len(joins)  # to the ends' far edges and the junctions' centres
        arc = outline / 2 + gaps  # the contour runs out and back
        if arc < _SPUR * max(line.shape) and len(set(joins)) < 2:
            continue
        meeting.update(joins)
        arcs.append(arc)
        chords.append(((x1 - x0) ** 2 + (y1 - y0) ** 2) ** 0.5 + gaps)
    return Segments(np.array(arcs), np.array(chords), sum(n > 2 for n in meeting.values()))


def _neighbours(line: np.ndarray) -> np.ndarray:
    counts = cv2.boxFilter(line, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return counts - line
