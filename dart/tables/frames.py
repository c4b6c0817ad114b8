"""Let the Python functions take tables and identifiers where the commands take files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

import pyarrow as pa

from dart.storage import formats, memory
from dart.tables import export


class Frame(Protocol):
    """An Arrow table, or a data frame of pandas or Polars."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type Path = str | os.PathLike[str]
type TableLike = Path | Frame
type Withdrawals = TableLike | Iterable[Path | int] | None
_FILE_NAME = re.compile(r".*[/\\].*\.\w+|[/~.].*|.*\.[A-Za-z]{2,7}")


@contextmanager
def as_files(values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Tables and lists of identifiers get paths in memory for the length of the block."""
    with ExitStack() as stack:

        def held(name: str, table: pa.Table) -> str:
            data = export.encode(".parquet", table)
            return stack.enter_context(memory.holding(f"{name}.parquet", data))

        paths: dict[str, Any] = {}
        for name, value in values.items():
            if name == "exclude" and _is_list(value):
                value = list(value)
                paths[name] = [one for one in value if _names_file(one)]
                if people := [str(one) for one in value if not _names_file(one)]:
                    paths[name].append(held(name, pa.table({"participant": people})))
            elif hasattr(value, "__arrow_c_stream__") and not _is_list(value):
                paths[name] = held(name, _as_arrow(value))
        yield values | paths


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not (
        isinstance(value, str) or hasattr(value, "columns") or hasattr(value, "schema")
    )


def _names_file(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    return _FILE_NAME.fullmatch(item) is not None or os.path.isfile(item)


def _as_arrow(frame: Any) -> pa.Table:
    table = frame if isinstance(frame, pa.Table) else pa.table(frame)
    if record := getattr(frame, "attrs", {}).get("dart"):
        return table.replace_schema_metadata(formats.as_metadata(record))
    return table


def without_output(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in ("out", "overwrite")}
