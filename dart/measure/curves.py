"""Whole vessels, joined from the graph's pieces, and how much a curve bends."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dart.measure.graph import Graph

# All in retinal diameters.
_STEP = 0.002
_SMOOTHING = 0.008  # the SD of a Gaussian: a little more than a main vessel is wide
_SHORTEST = 0.008  # a shorter piece has no direction
_BY_A_FORK = 0.006
_REACH = 0.02  # over which an end's direction is taken
_WIDEST_GAP = 0.03  # that a crossing or a faint stretch leaves
_MOST_COST = 1.3
_FIFTHS = np.full(5, 0.2)


class Vessel(NamedTuple):
    """Points at even steps, and the width at each. All in retinal diameters."""

    path: np.ndarray
    widths: np.ndarray


def join(graph: Graph, chosen: np.ndarray) -> list[Vessel]:
    """Each of the chosen pieces goes on into the one that continues it best."""
    numbers = np.flatnonzero(
        chosen & (graph.arcs >= _SHORTEST * graph.diameter) & (graph.chords > 0)
    )
    partners = _partners(graph, numbers)
    vessels, seen = [], set[int]()
    centres, widths = graph.centres / graph.diameter, graph.areas / graph.steps / graph.diameter
    for start in range(2 * len(numbers)):  # ends 2n and 2n + 1 are those of piece n
        if start in partners or start // 2 in seen:
            continue
        end, places = start, []
        while end >= 0:
            seen.add(end // 2)
            own = _fives(*_clear_of_forks(graph, int(numbers[end // 2])))
            places.append(own[::-1] if end % 2 else own)
            end = partners.get(end ^ 1, -1)
        fives = np.concatenate(places)
        vessels.append(Vessel(*_evenly(centres[fives] @ _FIFTHS, widths[fives] @ _FIFTHS)))
    return vessels


def _clear_of_forks(graph: Graph, number: int) -> tuple[int, int]:
    """A piece's range of places, less where another vessel bends its line and adds to its width."""
    start, end = graph.starts[number : number + 2].tolist()
    margin = min(round(_BY_A_FORK * graph.diameter), (end - start - 2) // 2)
    before, after = (margin if fork else 0 for fork in graph.pieces[number].forks)
    return start + before, end - after


def outwards(graph: Graph, number: int, end: int) -> complex:
    """The direction in which a piece leaves one of its ends, clear of the fork's own bend."""
    path = graph.pieces[number].path[:: -1 if end else 1]
    far = min(len(path) - 1, round(_REACH * graph.diameter))
    direction = complex(path[far] - path[far // 4])
    return direction / (abs(direction) or 1)


def _partners(graph: Graph, numbers: np.ndarray) -> dict[int, int]:
    """Pairs of ends that face each other closely, at like widths. The best pair first."""
    ends = [(number, end) for number in numbers.tolist() for end in (0, 1)]
    places = np.array([graph.pieces[n].path[-end] for n, end in ends], complex) / graph.diameter
    headings = np.array([-outwards(graph, *one) for one in ends], complex)
    gaps = places - places[:, None]
    first, second = np.nonzero(np.triu(np.abs(gaps) < _WIDEST_GAP, 1))
    first, second = first[first // 2 != second // 2], second[first // 2 != second // 2]
    gap, widths = gaps[first, second], np.log(graph.widths[numbers].repeat(2) + 1e-6)
    course = headings[first] - headings[second]
    aside = np.abs(gap - np.abs(gap) * course / (np.abs(course) + 1e-9))
    costs = np.abs(np.angle(-headings[first] * headings[second].conj()))
    costs += np.abs(widths[first] - widths[second]) + (0.5 * np.abs(gap) + 3 * aside) / _WIDEST_GAP
    partners: dict[int, int] = {}
    for pair in np.argsort(costs)[: np.count_nonzero(costs < _MOST_COST)]:
        one, other = int(first[pair]), int(second[pair])
        if one not in partners and other not in partners:
            partners[one], partners[other] = other, one
    return partners


def _evenly(path: np.ndarray, *more: np.ndarray) -> list[np.ndarray]:
    """The path at even steps, and any values along it."""
    along = np.zeros(len(path))
    np.abs(path[1:] - path[:-1]).cumsum(out=along[1:])
    count = max(1, round(along[-1] / _STEP))
    steps = np.arange(count + 1) * (along[-1] / count)
    return [np.interp(steps, along, values) for values in (path, *more)]


def _fives(start: int, end: int) -> np.ndarray:
    """Neighbouring pixels share out a vessel's area unevenly, so each takes the mean of five."""
    return start + _windows(end - start)


@lru_cache(1024)
def _windows(count: int) -> np.ndarray:
    places = np.arange(count)
    return sliding_window_view(np.concatenate([places[:2], places, places[-2:]]), 5)


def turning(path: np.ndarray) -> tuple[float, float]:
    """The angle through which a curve turns, left and right added up, and over what length.

    The curve is smoothed first, which costs two SDs at each end.
    """
    (path,) = _evenly(path)
    if len(path) < len(_kernel()) + 2:
        return 0.0, 0.0
    smooth = np.convolve(path, _kernel(), "valid")
    moves = smooth[1:] - smooth[:-1]
    angles = np.angle(moves[1:] * moves[:-1].conj())
    return float(np.abs(angles).sum()), float(np.abs(moves[1:]).sum())


@cache
def _kernel() -> np.ndarray:
    reach = round(2 * _SMOOTHING / _STEP)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * _STEP / _SMOOTHING) ** 2)
    kernel -= kernel[0] * 0.9  # so that no pixel's step comes in abruptly
    return kernel / kernel.sum()
