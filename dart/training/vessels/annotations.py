"""Photographs with expert vessel masks, as a manifest lists them."""

from dataclasses import dataclass, replace

import numpy as np

from dart.errors import InputError, UnusableImageError
from dart.images.decode import decode
from dart.images.photograph import Photograph
from dart.measure.fractal import as_mask
from dart.scoring.manifests import named_identities, read_manifest
from dart.storage import files
from dart.training import splits

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_VALIDATION_SHARE = 0.08


@dataclass(frozen=True)
class Annotation:
    path: str
    mask: str
    source: str
    participant: str
    split: str

    def read(self, size: int) -> tuple[Photograph, np.ndarray]:
        """The photograph, checked to give a crop of `size`, and its full-size mask."""
        photograph = Photograph(files.read(self.path))
        try:
            photograph.retina(size)
            shape = photograph.pixels().shape[:2]
        except UnusableImageError as error:
            raise InputError(f"{self.path}: {error}") from error
        return photograph, _read_mask(self.mask, shape)

    def second_mask(self, shape: tuple[int, ...]) -> np.ndarray | None:
        """Another annotator's mask: the file of the same name in masks2, beside masks."""
        folder, _, name = self.mask.rpartition("/")
        path = files.join(folder + "2", name)
        return _read_mask(path, shape) if files.exists(path) else None


def read_annotations(data: str, names: str | None = None) -> list[Annotation]:
    """Without a `split` column, participants are split by hash."""
    data = files.absolute(data)
    table = read_manifest(data if files.exists(data) else files.join(data, "manifest.csv"))
    paths = table.paths(table.key)
    sources = table.text("source") if "source" in table else ["all"] * len(paths)
    people = [str(identity.participant) for identity in named_identities(table, names)]
    parts = table.text("split") if "split" in table else list(map(splits.split, people))
    if unknown := {part for part in parts if part.lower() not in _SPLITS}:
        raise InputError(f"{table.path}: split is train, validation or test, not {min(unknown)!r}")
    parts = [_SPLITS[part.lower()] for part in parts]
    rows = zip(paths, table.paths("mask"), map(str.lower, sources), people, parts, strict=True)
    annotations = [Annotation(*row) for row in rows]
    return annotations if "validation" in parts else _with_validation(annotations)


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


def _read_mask(path: str, shape: tuple[int, ...]) -> np.ndarray:
    try:
        mask = as_mask(decode(files.read(path)))
    except UnusableImageError as error:
        raise InputError(f"{path}: {error}") from error
    if mask.shape != shape:
        raise InputError(f"{path} has shape {mask.shape}, but its photograph has {shape}")
    return mask
