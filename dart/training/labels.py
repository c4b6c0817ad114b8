"""Join a table of numbers to the photographs it describes."""

import logging
from dataclasses import dataclass

import numpy as np

from dart.errors import InputError
from dart.scoring.inputs import Listing, identities
from dart.storage import files
from dart.storage.local import File
from dart.storage.tables import Table
from dart.training.splits import split
from dart.vessels.traits import MEASURED, TRAITS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labels:
    """One entry per photograph with at least one target."""

    files: list[File]
    participants: list[str]
    names: list[str]
    values: np.ndarray
    quality: np.ndarray | None

    @property
    def splits(self) -> np.ndarray:
        return np.array([split(person) for person in self.participants])

    def good(self, share: float) -> np.ndarray:
        """The best `share` by elvd, with the cut taken from the training images alone."""
        training = self.splits == "train"
        if self.quality is None or share == 1 or np.isnan(self.quality[training]).all():
            return np.ones(len(training), bool)
        return self.quality >= np.nanquantile(self.quality[training], 1 - share)


def join(listing: Listing, table: Table, targets: tuple[str, ...]) -> Labels:
    """A target's column loses any `_measured` in its name, since the model only estimates it."""
    columns = list(dict.fromkeys(targets)) or [
        t + MEASURED for t in TRAITS if t + MEASURED in table
    ]
    if not columns:
        raise InputError(
            f"{table.path} has no measured traits: make it with `dart score --add measured`, "
            "or name a column with --target"
        )
    values = np.column_stack([table.numbers(column) for column in columns])
    values[~np.isfinite(values)] = np.nan
    images = _match(listing, table)
    own = identities(table) if "participant" in table else None
    people = {
        row: (own[row] if own else listing.identities[image]).participant or str(image)
        for row, image in images.items()
    }
    rows = [row for row in images if not np.isnan(values[row]).all()]
    if not rows:
        raise InputError(f"{table.path} has no values for these images")
    rows.sort(key=images.__getitem__)
    if len(rows) < len(listing.sources):
        log.info("Images without a label: %d", len(listing.sources) - len(rows))
    return Labels(
        [listing.sources[images[row]] for row in rows],  # type: ignore[misc]
        [people[row] for row in rows],
        [column.removesuffix(MEASURED) for column in columns],
        values[rows],
        table.numbers("elvd")[rows] if "elvd" in table else None,
    )


def _match(listing: Listing, table: Table) -> dict[int, int]:
    """Each row's image, by the longest ending that their paths share, so folders may move."""
    endings: dict[str, set[int]] = {}
    for index, source in enumerate(listing.sources):
        assert isinstance(source, File)
        for ending in _endings(files.printable(source.path)):
            endings.setdefault(ending, set()).add(index)
    claims: dict[int, list[tuple[int, int]]] = {}
    paths = table.text("path")
    for row, path in enumerate(paths):
        ending = next((ending for ending in _endings(path) if ending in endings), "")
        if not ending:
            continue
        if len(endings[ending]) > 1:
            raise InputError(f"{table.path}: {path} could be any of {len(endings[ending])} images")
        claims.setdefault(min(endings[ending]), []).append((-len(ending), row))
    if not claims:
        raise InputError(f"{table.path}: no path in it names one of the images")
    for best, *others in map(sorted, claims.values()):
        if others and others[0][0] == best[0]:
            raise InputError(f"{table.path} has two rows for the image {paths[best[1]]}")
    return {min(rows)[1]: image for image, rows in claims.items()}


def _endings(path: str) -> list[str]:
    """Longest first, down to the file's name and then its name without the extension."""
    parts = path.replace("\\", "/").split("/")
    return [*("/".join(parts[n:]) for n in range(len(parts))), parts[-1].rpartition(".")[0] or path]
