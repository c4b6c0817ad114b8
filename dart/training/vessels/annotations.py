"""Photographs with expert labels, as a manifest lists them. Any label may be blank."""

from dataclasses import dataclass, replace

import numpy as np

from dart.errors import InputError, UnusableImageError
from dart.images.decode import decode
from dart.images.photograph import Photograph
from dart.measure.fractal import as_mask
from dart.scoring.manifests import named_identities, read_manifest
from dart.storage import files
from dart.tables.cells import MISSING
from dart.tables.table import Table
from dart.training import splits

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_VALIDATION_SHARE = 0.08
ARTERIES_VEINS = "arteries_veins"
PICTURES = ("mask", "mask2", ARTERIES_VEINS, "disc", "disc2", "cup")  # a 2 is a second expert's
POINTS = ("disc", "fovea")


@dataclass(frozen=True)
class Annotation:
    path: str
    source: str
    participant: str
    split: str
    pictures: dict[str, str]  # paths, by the names in PICTURES
    points: dict[str, complex]  # x + iy in the photograph's pixels, as disc_centre or fovea_centre

    def has(self, *labels: str) -> bool:
        return any(name in self.pictures or name in self.points for name in labels)

    def photograph(self, size: int) -> Photograph:
        """Checked to give a crop of `size`."""
        photograph = Photograph(files.read(self.path))
        try:
            photograph.retina(size)
        except UnusableImageError as error:
            raise InputError(f"{self.path}: {error}") from error
        return photograph

    def mask(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        return as_mask(self._picture(name, shape))

    def arteries_and_veins(self, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Red and blue. Any other colour, as of a crossing, is undecided."""
        red, green, blue = np.moveaxis(self._picture(ARTERIES_VEINS, shape) > 127, 2, 0)
        return red & ~green & ~blue, blue & ~green & ~red

    def _picture(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        path = self.pictures[name]
        try:
            pixels = decode(files.read(path))
        except UnusableImageError as error:
            raise InputError(f"{path}: {error}") from error
        if pixels.shape[:2] != shape:
            raise InputError(f"{path} has shape {pixels.shape[:2]}, but its photograph has {shape}")
        return pixels


def read_annotations(data: str, names: str | None = None) -> list[Annotation]:
    """Without a `split` column, participants are split by hash."""
    data = files.absolute(data)
    table = read_manifest(data if files.exists(data) else files.join(data, "manifest.csv"))
    paths = table.paths(table.key)
    sources = [source.lower() or "all" for source in table.text(table.find("source"))]
    people = [str(identity.participant) for identity in named_identities(table, names)]
    parts = table.text("split") if "split" in table else list(map(splits.split, people))
    if unknown := {part for part in parts if part.lower() not in _SPLITS}:
        raise InputError(f"{table.path}: split is train, validation or test, not {min(unknown)!r}")
    parts = [_SPLITS[part.lower()] for part in parts]
    rows = zip(paths, sources, people, parts, _pictures(table), _points(table), strict=True)
    annotations = [Annotation(*row) for row in rows]
    if not any(one.pictures or one.points for one in annotations):
        raise InputError(f"{table.path} has no column 'mask', nor any other label")
    return annotations if "validation" in parts else _with_validation(annotations)


def _pictures(table: Table) -> list[dict[str, str]]:
    found: list[dict[str, str]] = [{} for _ in table.text(None)]
    for name in PICTURES:
        for own, cell in zip(found, table.text(table.find(name)), strict=True):
            if cell.lower() not in MISSING:
                own[name] = files.absolute(cell.replace("\\", "/"), files.parent(table.path))
    # Without a column, these two may lie in folders beside the masks, under the same names.
    for own in filter(lambda one: "mask" in one, found):
        folder, _, file = own["mask"].rpartition("/")
        beside = {
            "mask2": folder + "2",
            ARTERIES_VEINS: files.join(files.parent(folder), ARTERIES_VEINS),
        }
        for name, place in beside.items():
            if name not in table and files.exists(path := files.join(place, file)):
                own[name] = path
    return found


def _points(table: Table) -> list[dict[str, complex]]:
    found: list[dict[str, complex]] = [{} for _ in table.text(None)]
    for name in POINTS:
        if f"{name}_x" in table or f"{name}_y" in table:
            places = table.numbers(f"{name}_x") + 1j * table.numbers(f"{name}_y")
            for row in np.flatnonzero(np.isfinite(places)):
                found[row][f"{name}_centre"] = complex(places[row])
    return found


def _with_validation(annotations: list[Annotation]) -> list[Annotation]:
    """Move a few of each source's training participants to validation."""
    held: set[tuple[str, str]] = set()
    training = [item for item in annotations if item.split == "train"]
    for source in {item.source for item in training}:
        people = {item.participant for item in training if item.source == source}
        count = round(_VALIDATION_SHARE * len(people))
        held |= {(source, person) for person in sorted(people, key=splits.position)[:count]}
    return [
        replace(item, split="validation")
        if item.split == "train" and (item.source, item.participant) in held
        else item
        for item in annotations
    ]
