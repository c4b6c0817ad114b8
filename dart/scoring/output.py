"""The score table: its columns, and publishing it without losing what was there."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.parquet as pq

from dart.errors import InputError
from dart.scoring.estimators import Estimator
from dart.scoring.inputs import PARTS_SUFFIX, Listing
from dart.scoring.parts import FORMAT_VERSION, Parts, provenance
from dart.scoring.stage import result_schema
from dart.storage import files, formats, lock
from dart.storage.local import File
from dart.tables import export
from dart.tables.columns import to_column
from dart.tables.identity import Identity

PROVENANCE = "provenance.json"
_MOST_CSV_COLUMNS = 16_384  # as many as a spreadsheet opens


def table_schema(estimators: Sequence[Estimator]) -> pa.Schema:
    fields = [pa.field("path", pa.string()), *result_schema(estimators)]
    return pa.schema(fields, formats.as_metadata(provenance(estimators)))


def with_identifiers(
    results: pa.Table, listing: Listing, start: int, schema: pa.Schema
) -> pa.Table:
    """Complete the rows of the listing's sources from number `start` on."""
    headers = zip(*(results[name].to_pylist() for name in Identity._fields), strict=True)
    people = [listing.identity(n, Identity(*header)) for n, header in enumerate(headers, start)]
    sources = listing.sources[start : start + len(results)]
    paths = [files.printable(one.path) if isinstance(one, File) else None for one in sources]
    texts = [paths, *([one[n] for one in people] for n in range(len(Identity._fields)))]
    rest = results.drop_columns(list(Identity._fields)).columns
    return pa.Table.from_arrays(
        [*(to_column(one, pa.string()) for one in texts), *rest], schema=schema
    )


class Output:
    def __init__(self, out: str, estimators: Sequence[Estimator]) -> None:
        self.path = files.absolute(out)
        export.check_name(self.path)
        self._is_csv = export.is_csv(self.path)
        self.schema = table_schema(estimators)
        width = sum(getattr(kind, "list_size", 1) for kind in self.schema.types)
        if self._is_csv and width > _MOST_CSV_COLUMNS:
            raise InputError(f"{width:,} columns are too many for CSV: write .parquet instead")
        self.parts = Parts(self.path + PARTS_SUFFIX, estimators)

    @contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        """Fail now, not after the work, if the table cannot or should not be written."""
        if not overwrite and files.exists(self.path) and not self._is_ours():
            raise InputError(
                f"{self.path} was not written by dart with these weights and options, or has "
                "been edited: choose another name, or pass --overwrite"
            )
        with lock.holding(self.parts.root, self.path):
            if not overwrite and not files.exists(self.path) and self.parts.others():
                raise InputError(
                    f"{self.path} has an unfinished run with other weights or options: "
                    "repeat that command, choose another name, or pass --overwrite"
                )
            record = formats.in_metadata(self.schema.metadata)
            files.write_json(files.join(self.parts.folder, PROVENANCE), record)
            yield

    def publish(self, tables: Iterable[pa.Table]) -> None:
        with files.store(self.path).writing(self.path) as file:
            export.stream(self.path, file, self.schema, tables)
            if self._is_csv:
                files.write(self._receipt(files.digest_of(file)), b"")
        self.parts.drop_others()

    def _receipt(self, digest: str) -> str:
        """A CSV file cannot say who made it, so its digest is noted before it is published."""
        return files.join(self.parts.folder, f"{digest}.published")

    def _is_ours(self) -> bool:
        if self._is_csv:
            return files.exists(self._receipt(files.digest(self.path)))
        with files.store(self.path).reading(self.path) as file, suppress(pa.ArrowInvalid):
            found = pq.read_schema(file)
            theirs, ours = (formats.in_metadata(one.metadata) for one in (found, self.schema))
            return (
                theirs.get("fingerprint") == ours["fingerprint"]
                and theirs["format_version"] <= FORMAT_VERSION
                and found.names == self.schema.names
            )
        return False
