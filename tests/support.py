"""Helpers that several test files share."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from dart.models.folder import load_kind

ROOT = Path(__file__).parents[1]
DART = [sys.executable, "-m", "dart"]


def encode(image, format="PNG", **options):
    buffer = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        buffer, format, **options
    )
    return buffer.getvalue()


def command(*arguments, **options):
    """Run dart in a process of its own, as anything that starts Ray should be."""
    done = subprocess.run(
        [*DART, *map(str, arguments)], capture_output=True, text=True, timeout=400, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def rows(path, relative_to):
    """A score table's rows, with paths made comparable between places."""
    found = pq.read_table(path).to_pylist()
    return [row | {"path": row["path"].removeprefix(str(relative_to))} for row in found]


def column(table, name):
    return np.array(table[name].to_pylist(), float)


def population_sd(trait):
    return load_kind("traits").card.targets[trait]["sd"]
