"""From what the user names to the list of photographs."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np

from dart.errors import InputError
from dart.images.pixels import as_array
from dart.images.signatures import PICTURE_SUFFIXES, SIGNATURE_LENGTH, SUFFIXES, has_signature
from dart.resources import in_threads
from dart.scoring import manifests
from dart.storage import files
from dart.storage.local import File
from dart.tables.identity import Identity, identify
from dart.tables.table import TABLE_SUFFIXES, read_table
from dart.tables.withdrawals import Withdrawn

Source = File | np.ndarray
PARTS_SUFFIX = ".parts"
_NOBODY = Identity()


@dataclass
class Listing:
    sources: list[Source] = field(default_factory=list)
    stated: list[Identity] = field(default_factory=list)  # by a manifest
    other_files: int = 0

    def add(self, source: Source, stated: Identity = _NOBODY) -> None:
        self.sources.append(source)
        self.stated.append(stated)

    def identity(self, number: int, header: Identity = _NOBODY) -> Identity:
        """A manifest comes first, then the file's own header, then its name."""
        source = self.sources[number]
        named = identify(files.printable(source.path)) if isinstance(source, File) else _NOBODY
        stated = self.stated[number]
        return named if stated == header == _NOBODY else stated.over(header).over(named)

    def may_have_header(self, number: int) -> bool:
        """Whether only reading the file can tell whose it is."""
        source = self.sources[number]
        is_plain = not isinstance(source, File) or source.path.lower().endswith(PICTURE_SUFFIXES)
        return not (is_plain or self.stated[number].participant)

    def without(self, withdrawn: Withdrawn) -> "Listing":
        """Less the images that are known, unread, to be of withdrawn participants."""
        if not withdrawn:
            return self
        rest = Listing(other_files=self.other_files)
        for number, source in enumerate(self.sources):
            if self.may_have_header(number) or self.identity(number).participant not in withdrawn:
                rest.add(source, self.stated[number])
        return rest


def key(file: File) -> str:
    """Names this version of this file."""
    return blake2b(ascii(tuple(file)).encode(), digest_size=16).hexdigest()


def root_of(images: str) -> str:
    """The folder that a file, folder, glob or manifest starts from."""
    path = files.absolute(images)
    while not files.store(path).is_folder(path) and path.count("/") > 2 * files.is_remote(path):
        path = files.parent(path)
    return path


def list_images(images: Any, ignoring: str | None = None) -> Listing:
    """Lists keep their order. Folders and globs are sorted by path, less the folder `ignoring`."""
    listing = Listing()
    for item in _items(images):
        if isinstance(item, str | os.PathLike):
            _add_location(listing, files.absolute(os.fspath(item)), ignoring)
        elif hasattr(item, "__array__") or hasattr(item, "__array_interface__"):
            listing.add(as_array(item))
        else:
            raise InputError(f"images are paths or RGB arrays, not {type(item).__name__}")
    return listing


def _items(images: Any) -> Iterable[Any]:
    if isinstance(images, np.ndarray):
        return images if images.ndim in (1, 4) else [images]
    return [images] if isinstance(images, str) or not isinstance(images, Iterable) else images


def _add_location(listing: Listing, path: str, ignoring: str | None) -> None:
    store = files.store(path)
    if file := store.stat(path):
        if path.lower().endswith(TABLE_SUFFIXES):
            table = read_table(path, "path")
            listing.sources += manifests.listed_files(table)
            listing.stated += manifests.stated_identities(table)
        else:
            listing.add(file)
        return
    # A name that exists is never a pattern, whatever brackets it holds.
    if store.is_folder(path):
        found = list(store.walk(path))
    elif any(mark in path for mark in "*?["):
        found = list(_matching(path))
    else:
        raise InputError(f"{path}: no such file or folder")
    if ignoring:
        if files.join(root_of(path), "").startswith(files.join(ignoring, "")):
            raise InputError(
                f"{ignoring} holds the photographs: give the masks a folder of their own"
            )
        found = [file for file in found if not file.path.startswith(ignoring + "/")]
    found = sorted({file for file in found if not _is_part(file.path)})
    images = _only_images(found)
    if not images:
        raise InputError(f"{path}: no images found ({len(found)} other files)")
    for image in images:
        listing.add(image)
    listing.other_files += len(found) - len(images)


def _is_part(path: str) -> bool:
    return f".parquet{PARTS_SUFFIX}/" in path or f".csv{PARTS_SUFFIX}/" in path


def _matching(pattern: str) -> Iterator[File]:
    store = files.store(pattern)
    paths = store.glob(pattern)
    for path, file in zip(paths, files.stat_all(paths), strict=True):
        yield from [file] if file else store.walk(path)


def _only_images(found: list[File]) -> list[File]:
    # macOS writes a ._name.jpg of metadata beside each photograph, and DICOMDIR is an index.
    names = [file.path.rpartition("/")[2].upper() for file in found]
    found = [
        f for f, name in zip(found, names, strict=True) if name[:2] != "._" and name != "DICOMDIR"
    ]
    doubtful = [file for file in found if not file.path.lower().endswith(SUFFIXES)]
    verdicts = in_threads(_begins_as_image, doubtful, threads=files.REQUESTS)
    others = {file for file, is_image in zip(doubtful, verdicts, strict=True) if not is_image}
    return [file for file in found if file not in others]


def _begins_as_image(file: File) -> bool:
    return file.size > 0 and has_signature(files.store(file.path).read(file.path, SIGNATURE_LENGTH))
