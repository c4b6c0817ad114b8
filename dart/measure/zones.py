"""Traits of the vessels where they cross arcs about the optic disc."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dart.measure.curves import Vessel
from dart.measure.trees import TOO_FEW, NotMeasurableError

ARTERY_FACTOR, VEIN_FACTOR = 0.88, 0.95  # Knudtson et al. (2003)
# A macula-centred photograph cuts off the nasal side. This much is left, to each side of the
# fovea, and it holds about four of Knudtson's six widest vessels.
_SECTOR, _WIDEST = np.radians(120), 4
_ARCS = 7
_SHORTEST = 0.04  # retinal diameters: a shorter vessel is a stub, or a stretch of the other kind


@dataclass(frozen=True)
class Zone:
    """A sector of a ring. Places are x + iy, and everything is in retinal diameters."""

    centre: complex
    temporal: complex  # a direction
    inner: float
    outer: float

    @cached_property
    def radii(self) -> np.ndarray:
        return np.linspace(self.inner, self.outer, _ARCS)

    def points(self) -> np.ndarray:
        """Spread over the zone, to tell how much of it is in view."""
        turns = np.exp(1j * np.linspace(-_SECTOR, _SECTOR, 41))
        return self.centre + self.temporal * np.outer(self.radii, turns).ravel()

    def crossings(self, vessels: Sequence[Vessel]) -> list[list[tuple[float, float]]]:
        """For each arc, the vessels that cross it: their width in the zone, and their bearing."""
        found: list[list[tuple[float, float]]] = [[] for _ in self.radii]
        for path, widths in self._outward_halves(vessels):
            relative = (path - self.centre) / self.temporal
            distance, bearing = np.abs(relative), np.angle(relative)
            inside = (self.inner <= distance) & (distance <= self.outer) & (abs(bearing) < _SECTOR)
            if inside.sum() < 3:
                continue
            width = float(widths[inside].mean())
            within = distance < self.radii[:, None]
            crosses = within[:, 1:] != within[:, :-1]
            for arc in np.flatnonzero(crosses.any(axis=1)).tolist():
                if abs(first := float(bearing[crosses[arc].argmax()])) < _SECTOR:
                    found[arc].append((width, first))
        return found

    def _outward_halves(self, vessels: Sequence[Vessel]) -> Iterator[Vessel]:
        """An upper and a lower trunk may have been joined into one vessel on the disc."""
        for path, widths in vessels:
            distances = np.abs(path - self.centre)
            nearest = distances.argmin()
            if distances[nearest] <= self.outer and np.abs(np.diff(path)).sum() >= _SHORTEST:
                for half in slice(nearest, None), slice(nearest, None, -1):
                    if distances[half].max() >= self.inner:
                        yield Vessel(path[half], widths[half])


def equivalent_calibre(zone: Zone, vessels: Sequence[Vessel], factor: float) -> float:
    """The mean over the arcs that have a vessel on each side of the fovea, less the extremes."""
    values = sorted(
        knudtson(sorted(width for width, _ in crossing)[-_WIDEST:], factor)
        for crossing in zone.crossings(vessels)
        if len({bearing > 0 for _, bearing in crossing}) == 2
    )
    if len(values) < 3:
        raise NotMeasurableError(f"{TOO_FEW} by the disc")
    return float(np.mean(values[1:-1]))


def knudtson(widths: list[float], factor: float) -> float:
    """The widest is paired with the narrowest until one is left. A missing vessel has no width."""
    widths = [0.0] * (_WIDEST - len(widths)) + widths
    while len(widths) > 1:
        widths = sorted(
            factor * np.hypot(widths[n], widths[-1 - n]) for n in range(len(widths) // 2)
        )
    return widths[0]


def temporal_angle(zone: Zone, vessels: Sequence[Vessel]) -> float:
    """At the disc, between the widest vessel above the fovea and the widest below it."""
    angles = []
    for crossing in zone.crossings(vessels):
        sides = [[one for one in crossing if 0 < side * one[1] < np.pi / 2] for side in (1, -1)]
        if all(sides):
            angles.append(max(sides[0])[1] - max(sides[1])[1])
    if len(angles) < 3:
        raise NotMeasurableError(f"{TOO_FEW} in the arcades")
    return float(np.degrees(np.median(angles)))
