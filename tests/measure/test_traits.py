"""Traits of drawn shapes, whose answers are known, at several rotations and sizes."""

import cv2
import numpy as np
import pytest

from dart.measure.traits import measure

pytestmark = [
    pytest.mark.parametrize("size", [512, 1024, 1600]),
    pytest.mark.parametrize("angle", [0, 17, 45, 68, 90, 203]),
]
WIDTH = 0.012


def traits(curves, size, angle):
    """Curves are complex points around 0, in retinal diameters."""
    canvas = np.full((2 * size, 2 * size), 255, np.uint8)
    for curve in curves:
        points = (np.asarray(curve) * np.exp(1j * np.radians(angle)) + 0.5 + 0.5j) * 2 * size
        cv2.polylines(canvas, [np.rint([points.real, points.imag]).T.astype(np.int32)], False, 0)
    inside = cv2.distanceTransform(canvas, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) < WIDTH * size
    mask = cv2.resize(inside * np.float32(1), (size, size), interpolation=cv2.INTER_AREA) > 0.5
    return measure(mask, np.ones_like(mask))


def test_a_straight_vessel(size, angle):
    found = traits([[-0.45, 0.45]], size, angle)
    assert found["calibre"] == pytest.approx(WIDTH, abs=1.01 / size)
    assert found["vessel_density"] == pytest.approx(0.9 * WIDTH, abs=1.01 / size)
    assert found["tortuosity"] == pytest.approx(1, abs=0.01)
    assert found["branch_density"] == 0
    assert [found["fd"], found["d1"], found["d2"]] == pytest.approx([1, 1, 1], abs=0.1)


def test_a_semicircle(size, angle):
    found = traits([0.3 * np.exp(1j * np.linspace(0, np.pi, 200))], size, angle)
    assert found["tortuosity"] == pytest.approx(np.pi / 2, rel=0.02)
    assert found["calibre"] == pytest.approx(WIDTH, rel=0.08)


def test_a_wave(size, angle):
    along = np.linspace(-0.4, 0.4, 400)
    wave = along + 0.03j * np.sin(along * 2 * np.pi / 0.2)
    expected = np.abs(np.diff(wave)).sum() / 0.8
    assert traits([wave], size, angle)["tortuosity"] == pytest.approx(expected, rel=0.02)


def test_a_trunk_with_five_branches(size, angle):
    forks = [-0.3, -0.15, 0, 0.15, 0.3]
    branches = [[x, x + 0.2 * np.exp(1.1j * (-1) ** n)] for n, x in enumerate(forks)]
    found = traits([[-0.45, 0.45], *branches], size, angle)
    assert found["branch_density"] == pytest.approx(5 / (0.9 + 5 * 0.2), rel=0.04)
    assert found["tortuosity"] == pytest.approx(1, abs=0.015)
