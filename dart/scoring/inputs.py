"""From what the user names to the list of photographs."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np

from dart.errors import InputError
from dart.images.decoder_pool import decode_safely
from dart.images.pixels import as_array, check_range
from dart.images.signatures import PICTURE_SUFFIXES, SIGNATURE_LENGTH, SUFFIXES, has_signature
from dart.resources import in_threads
from dart.storage import files
from dart.storage.local import BROKEN_LINK, File, LocalStore
from dart.storage.outputs import RECEIPT
from dart.tables import suffixes
from dart.tables.identity import NOBODY, Identity, NamePattern, identify

Source = File | np.ndarray
PARTS_SUFFIX = ".parts"
_HEADER_BYTES = 2**16
# macOS writes a ._name.jpg of metadata beside each photograph, and DICOMDIR is an index.
_CLUTTER = re.compile(r"\._.*|DICOMDIR|\..*\.unfinished", re.IGNORECASE | re.DOTALL)


@dataclass
class Listing:
    sources: list[Source] = field(default_factory=list)
    stated: list[Identity] = field(default_factory=list)  # by a manifest or a pattern
    roots: list[str] = field(default_factory=list)  # the folders that the user named
    other_files: int = 0

    def add(self, source: Source, stated: Identity = NOBODY) -> None:
        self.sources.append(source)
        self.stated.append(stated)

    def identity(self, number: int, header: Identity = NOBODY) -> Identity:
        source = self.sources[number]
        return resolve(source.path if isinstance(source, File) else "", self.stated[number], header)

    def may_have_header(self, number: int) -> bool:
        """Whether only reading the file can tell whose it is."""
        source = self.sources[number]
        is_plain = not isinstance(source, File) or source.path.lower().endswith(PICTURE_SUFFIXES)
        return not (is_plain or self.stated[number].participant)

    def headers(self, known: Mapping[str, Identity] | None = None) -> list[Identity]:
        """What each file says of itself. `known` spares reading those whose key it has."""
        found, unread = [NOBODY] * len(self.sources), {}
        for number, source in enumerate(self.sources):
            if isinstance(source, File):
                if known and (header := known.get(key(source))):
                    found[number] = header
                elif self.may_have_header(number):
                    unread[number] = source
        for number, header in zip(unread, in_threads(_header, unread.values()), strict=True):
            found[number] = header
        return found

    def only(self, wanted: Iterable[bool]) -> Listing:
        kept = [number for number, is_wanted in enumerate(wanted) if is_wanted]
        sources, stated = [self.sources[n] for n in kept], [self.stated[n] for n in kept]
        return Listing(sources, stated, self.roots, self.other_files)


def resolve(path: str, stated: Identity, header: Identity) -> Identity:
    """What the user states comes first, then the file's own header, then its name."""
    named = identify(files.printable(path)) if path else NOBODY
    return named if stated == header == NOBODY else stated.over(header).over(named)


def _header(file: File) -> Identity:
    with suppress(InputError):  # a file that cannot be opened says nothing
        start = files.store(file.path).read(file.path, _HEADER_BYTES) if file.size else b""
        if (found := decode_safely(start, ()).identity).participant or file.size <= _HEADER_BYTES:
            return found
        return decode_safely(file.path, ()).identity
    return NOBODY


def key(file: File) -> str:
    """Names this version of this file."""
    return blake2b(ascii(tuple(file)).encode(), digest_size=16).hexdigest()


def root_of(images: str) -> str:
    """The folder that a file, folder, glob or manifest starts from."""
    path = files.absolute(images)
    while not files.store(path).is_folder(path) and path.count("/") > 2 * files.is_remote(path):
        path = files.parent(path)
    return path


def list_images(images: Any, names: str | None = None, ignoring: str | None = None) -> Listing:
    """Lists keep their order. Folders and globs are sorted by path, less the folder `ignoring`.

    `names` is a pattern that every path must fit.
    """
    listing, pattern = Listing(), NamePattern(names) if names else None
    for item in _items(images):
        if isinstance(item, str | os.PathLike):
            _add_location(listing, files.absolute(os.fspath(item)), ignoring)
        elif hasattr(item, "__array__") or hasattr(item, "__array_interface__"):
            check_range(pixels := as_array(item))
            listing.add(pixels)
        else:
            raise InputError(f"images are paths or RGB arrays, not {type(item).__name__}")
    only = listing.sources[0] if len(listing.sources) == 1 else None
    if isinstance(only, File) and not (
        only.path.lower().endswith(SUFFIXES) or _begins_as_image(only)
    ):
        raise InputError(f"{only.path} is neither a photograph nor a table that dart reads")
    for number, source in enumerate(listing.sources):
        if pattern and isinstance(source, File):
            named = pattern.identify(files.printable(source.path))
            listing.stated[number] = listing.stated[number].over(named)
    return listing


def _items(images: Any) -> Iterable[Any]:
    if isinstance(images, np.ndarray):
        return images if images.ndim in (1, 4) else [images]
    return [images] if isinstance(images, str) or not isinstance(images, Iterable) else images


def _add_location(listing: Listing, path: str, ignoring: str | None) -> None:
    store = files.store(path)
    if file := store.listed(path) if isinstance(store, LocalStore) else store.stat(path):
        if path.lower().endswith(suffixes.ARCHIVES):
            raise InputError(f"{path} is an archive: unpack it first")
        if path.lower().endswith(suffixes.TABLES):
            from dart.scoring import manifests

            table = manifests.read_manifest(path)
            listing.sources += manifests.listed_files(table)
            listing.stated += manifests.stated_identities(table, table.key)
            listing.roots.append(files.parent(path))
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
    listing.roots.append(root := root_of(path))
    if ignoring:
        if files.join(root, "").startswith(files.join(ignoring, "")):
            raise InputError(
                f"{ignoring} holds the photographs: give the masks a folder of their own"
            )
        found = [file for file in found if not file.path.startswith(ignoring + "/")]
    found = sorted({file for file in found if not _is_bookkeeping(file.path)})
    images = _only_images(found)
    if not images:
        raise InputError(f"{path}: no images found ({len(found)} other files)")
    for image in images:
        listing.add(image)
    listing.other_files += len(found) - len(images)


def _is_bookkeeping(path: str) -> bool:
    is_part = f".parquet{PARTS_SUFFIX}/" in path or f".csv{PARTS_SUFFIX}/" in path
    return is_part or path.endswith(RECEIPT)


def _matching(pattern: str) -> Iterator[File]:
    store = files.store(pattern)
    paths = store.glob(pattern)
    for path, file in zip(paths, files.stat_all(paths), strict=True):
        yield from [file] if file else store.walk(path)


def _only_images(found: list[File]) -> list[File]:
    found = [file for file in found if not _CLUTTER.fullmatch(file.path.rpartition("/")[2])]
    doubtful = [file for file in found if not file.path.lower().endswith(SUFFIXES)]
    verdicts = in_threads(_begins_as_image, doubtful, threads=files.REQUESTS)
    others = {file for file, is_image in zip(doubtful, verdicts, strict=True) if not is_image}
    return [file for file in found if file not in others]


def _begins_as_image(file: File) -> bool:
    """One that cannot be opened may be an image, unless its name has another extension."""
    try:
        is_empty = not file.size and file.version != BROKEN_LINK
        return not is_empty and has_signature(
            files.store(file.path).read(file.path, SIGNATURE_LENGTH)
        )
    except InputError:
        if files.is_remote(file.path):
            raise
        return not re.search(r"\.[A-Za-z]\w*$", file.path)
