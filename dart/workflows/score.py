"""`dart score` and `dart.score`: photographs to a table of traits."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import pyarrow as pa

from dart.errors import STATUSES
from dart.scoring.estimators import choose
from dart.scoring.inputs import Listing, list_images, root_of
from dart.scoring.masks import MaskFolder
from dart.scoring.output import Output, table_schema, with_identifiers
from dart.settings.scoring import Score, ScoreInMemory
from dart.storage import files
from dart.storage.local import File
from dart.tables.withdrawals import Withdrawn
from dart.workflows.execution import fill, rows_at_once, scorer_here


@dataclass(frozen=True)
class Summary:
    out: str
    statuses: Counter[str]
    notes: dict[str, int]
    report: str | None

    def __str__(self) -> str:
        counts = ", ".join(f"{self.statuses[s]:,} {s}" for s in STATUSES)
        total = self.statuses.total()
        lines = [f"{total:,} image{'s' * (total != 1)}: {counts}"]
        lines += [f"{note}: {count:,}" for note, count in self.notes.items() if count]
        lines.append(f"Scores: {self.out}")
        return "\n".join([*lines, f"Report: {self.report}"] if self.report else lines)


def score(
    images: Any,
    add: Sequence[str] | str = (),
    model: Any = (),
    *,
    device: str = "auto",
    exclude: Any = None,
) -> pa.Table:
    """One row of vessel traits for every photograph, scored on this machine.

    `images` is a file, folder, glob, manifest, s3:// URI or RGB array, or a list of those.
    `add` names further columns: 'measured', 'embedding' or 'timm:NAME'. `model` names model
    folders to use in place of the shipped ones, and `exclude` a file of withdrawn participants.
    """
    settings = ScoreInMemory.parse(
        {"add": add, "model": model, "device": device, "exclude": exclude}
    )
    withdrawn = Withdrawn(settings.exclude)
    listing = list_images(images).without(withdrawn)
    estimators = choose(settings.add, settings.model)
    sources, step = listing.sources, rows_at_once(estimators) // 8 + 1
    scorer = scorer_here(estimators, sources, settings)
    results = (scorer.table(sources[n : n + step]) for n in range(0, max(1, len(sources)), step))
    return pa.concat_tables(_identified(results, listing, table_schema(estimators), withdrawn, []))


def run(settings: Score) -> Summary:
    masks = None
    if settings.masks:
        masks = MaskFolder(files.absolute(settings.masks), root_of(settings.images))
    estimators = choose(settings.add, settings.model, masks)
    output, withdrawn = Output(settings.out, estimators), Withdrawn(settings.exclude)
    if settings.report:
        from dart.workflows import score_report

        score_report.claim(settings)
    found = list_images(settings.images, ignoring=masks.folder if masks else None)
    listing = found.without(withdrawn)
    sources = cast(list[File], listing.sources)
    statuses: Counter[str] = Counter()
    dropped: list[File] = []
    shown: list[pa.Table] = []

    def results() -> Iterator[pa.Table]:
        tables = output.parts.gather(sources, rows_at_once(estimators))
        for table in _identified(tables, listing, output.schema, withdrawn, dropped):
            statuses.update(table["status"].to_pylist())
            if settings.report:
                shown.append(score_report.needed_columns(table))
            yield table

    with output.claimed(settings.overwrite):
        scored = fill(output.parts, sources, estimators, settings)
        output.publish(results())
        kept = sources
        if withdrawn:
            gone = set(dropped)
            kept = [source for source in sources if source not in gone]
            _forget(found, kept, output, masks)
        if settings.report:
            score_report.write(pa.concat_tables(shown), kept, estimators, settings)
    notes = {
        "Already scored": len(set(sources)) - scored,
        "Withdrawn participants' images, left out": len(found.sources) - len(kept),
        "Other files, not scored": found.other_files,
    }
    return Summary(settings.out, statuses, notes, settings.report)


def _forget(found: Listing, kept: list[File], output: Output, masks: MaskFolder | None) -> None:
    """The parts also know the masks of photographs that have since been deleted."""
    recorded = output.parts.keep_only(kept, "mask" if masks else None)
    if masks:
        listed = {masks.path_for(file.path) for file in cast(list[File], found.sources)}
        for path in (recorded | listed) - {masks.path_for(file.path) for file in kept}:
            files.store(path).remove(path)


def _identified(
    results: Iterable[pa.Table],
    listing: Listing,
    schema: pa.Schema,
    withdrawn: Withdrawn,
    dropped: list[Any],
) -> Iterator[pa.Table]:
    """Only a DICOM file's header says whose it is, so such rows go here, into `dropped`."""
    start = 0
    for rows in results:
        table = with_identifiers(rows, listing, start, schema)
        if withdrawn:
            is_out = [person in withdrawn for person in table["participant"].to_pylist()]
            dropped += [listing.sources[start + n] for n, out in enumerate(is_out) if out]
            table = table.filter(pa.array([not out for out in is_out], pa.bool_()))
        start += len(rows)
        yield table
