"""From what the user names to the list of photographs."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np

from dart.errors import InputError
from dart.images.decode import SIGNATURE_LENGTH, SUFFIXES, as_array, has_signature
from dart.images.names import EYES, Identity, identify
from dart.resources import in_threads
from dart.storage import files
from dart.storage.local import File
from dart.storage.tables import TABLE_SUFFIXES, Table, read_table

Source = File | np.ndarray
PARTS_SUFFIX = ".parts"
# pandas writes 12 as 12.0 once a column has a gap.
_FLOAT_TAIL = re.compile(r"^(\d+)\.0$")
_REQUESTS = 32
# From this many objects under one prefix, listing it beats asking for each.
_WORTH_LISTING = 1000


@dataclass
class Listing:
    sources: list[Source] = field(default_factory=list)
    identities: list[Identity] = field(default_factory=list)
    other_files: int = 0

    def add(self, file: File, identity: Identity | None = None) -> None:
        self.sources.append(file)
        self.identities.append(identity or identify(files.printable(file.path)))


def key(file: File) -> str:
    """Names this version of this file."""
    return blake2b(ascii(tuple(file)).encode(), digest_size=16).hexdigest()


def list_images(images: Any) -> Listing:
    """Lists keep their order. Folders and globs are sorted by path."""
    listing = Listing()
    for item in _items(images):
        if isinstance(item, str | os.PathLike):
            _add_location(listing, files.absolute(os.fspath(item)))
        elif hasattr(item, "__array__") or hasattr(item, "__array_interface__"):
            listing.sources.append(as_array(item))
            listing.identities.append(Identity())
        else:
            raise InputError(f"images are paths or RGB arrays, not {type(item).__name__}")
    return listing


def _items(images: Any) -> Iterable[Any]:
    if isinstance(images, np.ndarray):
        return images if images.ndim in (1, 4) else [images]
    return [images] if isinstance(images, str) or not isinstance(images, Iterable) else images


def _add_location(listing: Listing, path: str) -> None:
    store = files.store(path)
    if file := store.stat(path):
        if path.lower().endswith(TABLE_SUFFIXES):
            _add_manifest(listing, read_table(path, "path"))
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
    for path, file in zip(paths, _stat_all(paths), strict=True):
        yield from [file] if file else store.walk(path)


def _only_images(found: list[File]) -> list[File]:
    # macOS writes a ._name.jpg of metadata beside each photograph it copies.
    found = [file for file in found if not file.path.rpartition("/")[2].startswith("._")]
    doubtful = [file for file in found if not file.path.lower().endswith(SUFFIXES)]
    verdicts = in_threads(_begins_as_image, doubtful, threads=_REQUESTS)
    others = {file for file, is_image in zip(doubtful, verdicts, strict=True) if not is_image}
    return [file for file in found if file not in others]


def _begins_as_image(file: File) -> bool:
    return file.size > 0 and has_signature(files.store(file.path).read(file.path, SIGNATURE_LENGTH))


def _add_manifest(listing: Listing, table: Table) -> None:
    paths = table.paths("path")
    if not paths:
        raise InputError(f"{table.path} lists no images")
    found = _stat_all(paths)
    if missing := [path for path, file in zip(paths, found, strict=True) if not file]:
        raise InputError(
            f"{table.path}: {len(missing)} of {len(paths)} files are missing, first {missing[0]}"
        )
    for file, identity in zip(found, identities(table), strict=True):
        assert file
        listing.add(file, identity)


def identities(table: Table) -> list[Identity]:
    """A table's participant, eye and visit columns, with file names filling their gaps."""
    named = [identify(path.replace("\\", "/")) for path in table.text("path")]
    for column in Identity._fields:
        for row, cell in enumerate(table.text(column) if column in table else []):
            value = _eye(table, cell) if column == "eye" else _FLOAT_TAIL.sub(r"\1", cell)
            if value:
                named[row] = named[row]._replace(**{column: value})
    return named


def _eye(table: Table, cell: str) -> str | None:
    word = cell.lower().removesuffix("eye").replace(".", "").strip(" _-")
    if word not in EYES and word not in ("", "na", "n/a", "nan", "null", "none", "unknown"):
        raise InputError(f"{table.path}: the eye {cell!r} is not left, right, L, R, OS or OD")
    return EYES.get(word)


def _stat_all(paths: list[str]) -> list[File | None]:
    remote = {path for path in paths if files.is_remote(path)}
    known: dict[str, File | None] = {}
    prefix = "s3://" + posixpath.commonpath([path.removeprefix("s3://") for path in remote] or [""])
    if len(remote) >= _WORTH_LISTING and prefix != "s3://":
        known = {file.path: file for file in files.store(prefix).walk(prefix)}
    elif remote:
        found = in_threads(files.store(min(remote)).stat, remote, threads=_REQUESTS)
        known = dict(zip(remote, found, strict=True))
    return [known.get(path) if path in remote else files.store(path).stat(path) for path in paths]
