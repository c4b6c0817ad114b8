"""Write a stream of Arrow tables as one Parquet or CSV file."""

import io
import re
from collections.abc import Iterable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from dart.errors import InputError
from dart.tables.cells import FORMULA_START


def check_name(path: str) -> None:
    if not path.lower().endswith((".parquet", ".csv")):
        raise InputError(f"{path}: the output's name must end in .parquet or .csv")


def is_csv(path: str) -> bool:
    return path.lower().endswith(".csv")


def encode(path: str, table: pa.Table) -> bytes:
    stream(path, file := io.BytesIO(), table.schema, [table])
    return file.getvalue()


def stream(path: str, file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Into `file`, in the format that `path` names."""
    (_write_csv if is_csv(path) else _write_parquet)(file, schema, tables)


def _write_parquet(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with pq.ParquetWriter(file, schema, write_page_checksum=True) as writer:
        for table in tables:
            writer.write_table(table)


def _write_csv(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Lists are spread over numbered columns, and no text can run as a formula."""
    from pyarrow import csv

    flat = _flatten(pa.Table.from_batches([], schema))
    with csv.CSVWriter(file, flat.schema) as writer:
        for table in tables:
            writer.write_table(_flatten(table))


def _flatten(table: pa.Table) -> pa.Table:
    import pyarrow.compute as pc

    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_fixed_size_list(column.type):
            for index in range(column.type.list_size):
                columns[f"{name}_{index}"] = pc.list_element(column, index)
        elif pa.types.is_string(column.type):
            columns[name] = pc.replace_substring_regex(column, f"^({FORMULA_START})", r"'\1")
        else:
            columns[name] = column
    return pa.table(
        list(columns.values()), [re.sub(f"^(?={FORMULA_START})", "'", n) for n in columns]
    )
