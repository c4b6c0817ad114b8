"""Join a table of numbers to the photographs it describes."""

import logging
from dataclasses import dataclass

import numpy as np

from dart.errors import InputError
from dart.images.decoders import cut_safely
from dart.resources import in_threads
from dart.scoring.inputs import Listing
from dart.scoring.manifests import stated_identities
from dart.storage import files
from dart.storage.local import File
from dart.tables.identity import Identity
from dart.tables.table import Table
from dart.tables.withdrawals import Withdrawn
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
    elvd: np.ndarray | None
    training_elvd: np.ndarray  # of unlabelled images too, or the targets would move the cut

    @property
    def splits(self) -> np.ndarray:
        return np.array([split(person) for person in self.participants])

    def good(self, share: float) -> np.ndarray:
        """The best `share` by elvd, with the cut taken from the training images alone."""
        quality = self.quality(share)
        return np.ones(len(self.files), bool) if quality is None else quality >= 0.5

    def quality(self, share: float) -> np.ndarray | None:
        """elvd, with its odds scaled so that the good images start at one half."""
        if self.elvd is None or share == 1 or np.isnan(self.training_elvd).all():
            return None
        elvd = self.elvd.clip(1e-9, 1 - 1e-9)
        cut = np.nanquantile(self.training_elvd, 1 - share).clip(1e-9, 1 - 1e-9)
        return elvd * (1 - cut) / (elvd * (1 - cut) + cut * (1 - elvd))


def join(listing: Listing, table: Table, targets: tuple[str, ...], withdrawn: Withdrawn) -> Labels:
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
    images = _match(listing, table)
    stated = stated_identities(table)
    found = in_threads(lambda row: stated[row].participant or _owner(listing, images[row]), images)
    people = dict(zip(images, found, strict=True))
    rows = [r for r in images if not np.isnan(values[r]).all() and people[r] not in withdrawn]
    if not rows:
        raise InputError(f"{table.path} has no values for these images")
    rows.sort(key=images.__getitem__)
    if len(rows) < len(listing.sources):
        log.info("Images without a label: %d", len(listing.sources) - len(rows))
    elvd = table.numbers("elvd") if "elvd" in table else None
    training = [r for r in images if split(people[r]) == "train" and people[r] not in withdrawn]
    return Labels(
        [listing.sources[images[row]] for row in rows],  # type: ignore[misc]
        [people[row] for row in rows],
        [column.removesuffix(MEASURED) for column in columns],
        values[rows],
        None if elvd is None else elvd[rows],
        np.zeros(0) if elvd is None else elvd[training],
    )


def _owner(listing: Listing, image: int) -> str:
    header = Identity()
    if listing.may_have_header(image):
        header = cut_safely(listing.sources[image].path, ()).identity  # type: ignore[union-attr]
    return listing.identity(image, header).participant or str(image)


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
