"""Arrow columns from Python values.

They are built from buffers because `pyarrow.array` imports pandas wherever it is installed,
which takes longer than scoring a photograph.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa


def to_table(rows: Sequence[Mapping[str, Any]], schema: pa.Schema) -> pa.Table:
    columns = [to_column([row.get(item.name) for row in rows], item.type) for item in schema]
    return pa.Table.from_arrays(columns, schema=schema)


def to_column(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Text, bytes, integers, floats or fixed-size lists of floats. None and NaN become null."""
    present = np.array([value is not None for value in values], bool)
    children = None
    if pa.types.is_fixed_size_list(kind):
        flat = np.zeros((len(values), kind.list_size), np.float32)
        for row in np.flatnonzero(present).tolist():
            flat[row] = values[row]
        buffers: list[Any] = []
        children = [pa.Array.from_buffers(kind.value_type, flat.size, [None, pa.py_buffer(flat)])]
    elif pa.types.is_float64(kind):
        buffers = [np.array(values, np.float64)]
        present = np.isfinite(buffers[0])
    elif pa.types.is_int32(kind):
        buffers = [np.array([value or 0 for value in values], np.int32)]
    else:
        pieces = [value.encode() if isinstance(value, str) else value or b"" for value in values]
        buffers = [np.cumsum([0, *map(len, pieces)], dtype=np.int32), b"".join(pieces)]
    buffers = [np.packbits(present, bitorder="little"), *buffers]
    return pa.Array.from_buffers(
        kind, len(values), [pa.py_buffer(buffer) for buffer in buffers], children=children
    )
