"""Stored values of a real photograph, so that no change moves a column unnoticed, and odd masks."""

import warnings
from importlib import resources

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dart

REFERENCE = {
    "fd": 1.482605,
    "d1": 1.499030,
    "d2": 1.505335,
    "vessel_density": 0.109854,
    "calibre": 0.007988,
    "tortuosity": 9.623788,
    "artery_fd": 1.194437,
    "artery_density": 0.049070,
    "artery_calibre": 0.007830,
    "artery_tortuosity": 8.677775,
    "vein_fd": 1.279185,
    "vein_density": 0.060768,
    "vein_calibre": 0.008127,
    "crve": 0.019380,
    "fd_sd": 0.024394,
    "quality": 0.944872,
    "disc_x": 212.069216,
    "disc_y": 654.151430,
    "fovea_x": 708.941899,
    "fovea_y": 702.891131,
    "fd_measured": 1.419262,
    "d1_measured": 1.453072,
    "d2_measured": 1.473647,
    "vessel_density_measured": 0.08947,
    "calibre_measured": 0.007674,
    "tortuosity_measured": 9.127206,
    "branch_density_measured": 6.145292,
    "fd_all_measured": 1.717035,
    "artery_fd_measured": 1.16937,
    "artery_density_measured": 0.042399,
    "artery_calibre_measured": 0.007327,
    "artery_tortuosity_measured": 8.292775,
    "artery_branch_angle_measured": 77.32924,
    "artery_temporal_angle_measured": 141.454423,
    "vein_fd_measured": 1.201651,
    "vein_density_measured": 0.047071,
    "vein_calibre_measured": 0.008019,
    "vein_tortuosity_measured": 9.643618,
    "vein_branch_angle_measured": 79.062421,
    "vein_temporal_angle_measured": 137.254497,
    "crae_measured": 0.013747,
    "crve_measured": 0.017316,
    "avr_measured": 0.793904,
    "disc_diameter_measured": 0.147667,
    "cup_disc_ratio_measured": 0.582822,
    "disc_fovea_distance_measured": 0.354307,
    "elvd": 0.995459,
}


def test_no_column_has_moved():
    (row,) = dart.score(resources.files("skimage") / "data/retina.jpg", add="measured").to_pylist()
    assert {name: row[name] for name in REFERENCE} == pytest.approx(REFERENCE, rel=2e-3, abs=1e-6)


@given(st.integers(0, 10**6), st.floats(0.5, 6), st.floats(0.01, 0.9))
def test_any_masks_give_values_or_nulls(seed, grain, share):
    rng = np.random.default_rng(seed)
    fields = [cv2.GaussianBlur(rng.random((160, 200)), (0, 0), grain) for _ in range(4)]
    maps = [one < np.quantile(one, share) for one in fields]
    with warnings.catch_warnings(action="error"):
        values = dart.Anatomy(None, *maps, fovea=tuple(rng.uniform(-20, 220, 2))).traits().values()
    assert all(value is None or 0 <= value < np.inf for value in values)
