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
    "fd": 1.666121,
    "d1": 1.665802,
    "d2": 1.657428,
    "vessel_density": 0.161958,
    "calibre": 0.007,
    "tortuosity": 1.035596,
    "branch_density": 9.217041,
    "fd_sd": 0.010055,
    "quality": 0.966052,
    "fd_measured": 1.709455,
    "d1_measured": 1.697472,
    "d2_measured": 1.684569,
    "vessel_density_measured": 0.139622,
    "calibre_measured": 0.005399,
    "tortuosity_measured": 1.030263,
    "branch_density_measured": 9.083098,
    "fd_all_measured": 1.709455,
    "artery_fd_measured": 1.183098,
    "artery_density_measured": 0.045847,
    "artery_calibre_measured": 0.007535,
    "artery_tortuosity_measured": 7.963818,
    "artery_branch_angle_measured": 79.466306,
    "artery_temporal_angle_measured": 141.309134,
    "vein_fd_measured": 1.204985,
    "vein_density_measured": 0.048515,
    "vein_calibre_measured": 0.008173,
    "vein_tortuosity_measured": 9.956057,
    "vein_branch_angle_measured": 80.128401,
    "vein_temporal_angle_measured": 136.546029,
    "crae_measured": 0.014571,
    "crve_measured": 0.018696,
    "avr_measured": 0.779392,
    "disc_diameter_measured": 0.148843,
    "cup_disc_ratio_measured": 0.575758,
    "disc_fovea_distance_measured": 0.356104,
    "elvd": 0.994121,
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
