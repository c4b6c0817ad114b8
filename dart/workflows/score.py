"""`dart score` and `dart.score`: photographs to a table of traits."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import pyarrow as pa

from dart.scoring.estimators import choose
from dart.scoring.inputs import Listing, list_images
from dart.scoring.output import Output, table_schema, with_identifiers
from dart.settings.scoring import Score, ScoreInMemory
from dart.storage.local import File
from dart.workflows.execution import fill, rows_at_once, scorer_here

_IN_MEMORY_BATCH = 1024


@dataclass(frozen=True)
class Summary:
    out: str
    statuses: Counter[str]
    reused: int
    other_files: int

    def __str__(self) -> str:
        counts = ", ".join(f"{self.statuses[s]:,} {s}" for s in ("ok", "ungradable", "unreadable"))
        total = self.statuses.total()
        lines = [f"{total:,} image{'s' * (total != 1)}: {counts}"]
        if self.reused:
            lines.append(f"Already scored: {self.reused:,}")
        if self.other_files:
            lines.append(f"Other files, not scored: {self.other_files:,}")
        return "\n".join([*lines, f"Scores: {self.out}"])


def score(
    images: Any, add: Sequence[str] | str = (), model: Any = (), *, device: str = "auto"
) -> pa.Table:
    """One row of vessel traits for every photograph, scored in this process.

    `images` is a file, folder, glob, manifest, s3:// URI or RGB array, or a list of those.
    `add` names further columns: 'measured', 'embedding' or 'timm:NAME'. `model` names model
    folders to use in place of the shipped ones.
    """
    settings = ScoreInMemory.parse({"add": add, "model": model, "device": device})
    listing = list_images(images)
    sources = listing.sources
    estimators = choose(settings.add, settings.model)
    scorer = scorer_here(estimators, len(sources), settings)
    starts = range(0, max(1, len(sources)), _IN_MEMORY_BATCH)
    results = (scorer(sources[start : start + _IN_MEMORY_BATCH]) for start in starts)
    return pa.concat_tables(_identified(results, listing, table_schema(estimators)))


def run(settings: Score) -> Summary:
    estimators = choose(settings.add, settings.model)
    output = Output(settings.out, estimators)
    listing = list_images(settings.images)
    sources = cast(list[File], listing.sources)
    output.claim(settings.overwrite)
    scored = fill(output.parts, sources, estimators, settings)
    statuses: Counter[str] = Counter()

    def results() -> Iterator[pa.Table]:
        for table in output.parts.gather(sources, rows_at_once(estimators)):
            statuses.update(table["status"].to_pylist())
            yield table

    output.publish(_identified(results(), listing, output.schema))
    return Summary(settings.out, statuses, len(set(sources)) - scored, listing.other_files)


def _identified(
    results: Iterable[pa.Table], listing: Listing, schema: pa.Schema
) -> Iterator[pa.Table]:
    start = 0
    for table in results:
        rows = slice(start, start := start + len(table))
        yield with_identifiers(table, listing.sources[rows], listing.identities[rows], schema)
