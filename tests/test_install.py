"""dart installs from wheels alone, without torch, and scores from outside its checkout."""

import os
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

import dart
from tests.support import ROOT


def run(*arguments, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_environment_scores(source, photographs, tmp_path):
    uv = [sys.executable, "-m", "uv"]
    if source == "wheel":
        run(*uv, "build", "--wheel", "--out-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists() and shutil.which("git"):
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    no_compiler = os.environ | {"CC": "false", "CXX": "false"}
    programs = tmp_path / "env" / "bin"
    run(*uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    install = [*uv, "pip", "install", "--python", programs / "python"]
    built = ["--no-binary=dart-retina"] * (source == "git")
    run(*install, "--only-binary=:all:", *built, package, cwd=tmp_path, env=no_compiler)
    assert "torch" not in run(*uv, "pip", "freeze", "--python", programs / "python", cwd=tmp_path)

    run(programs / "dart", "score", photographs, "s.parquet", "--add", "measured", cwd=tmp_path)
    expected = dart.score(photographs)["fd"].to_pylist()
    assert pq.read_table(tmp_path / "s.parquet")["fd"].to_pylist() == pytest.approx(
        expected, abs=1e-3
    )
    refusal = subprocess.run(
        [programs / "dart-retina", "train", "vessels", "a", "b"], capture_output=True
    )
    assert refusal.returncode == 2
    assert b"'train' extra" in refusal.stderr
