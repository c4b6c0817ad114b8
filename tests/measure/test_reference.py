"""Stored values of a real photograph, so that no change moves a column unnoticed."""

from importlib import resources

import pytest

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
    "elvd": 0.994121,
}


def test_no_column_has_moved():
    (row,) = dart.score(resources.files("skimage") / "data/retina.jpg", add="measured").to_pylist()
    assert {name: row[name] for name in REFERENCE} == pytest.approx(REFERENCE, rel=2e-3)
