"""Let the Python functions take tables where the commands take files."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq


@contextmanager
def as_files(values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Arrow tables and data frames become private files for the length of the block."""
    with TemporaryDirectory(prefix="dart-") as folder:
        paths = {}
        for name, value in values.items():
            if hasattr(value, "__arrow_c_stream__"):
                paths[name] = f"{folder}/{name}.parquet"
                pq.write_table(
                    value if isinstance(value, pa.Table) else pa.table(value), paths[name]
                )
        yield values | paths
