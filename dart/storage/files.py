"""One interface to local files and S3 objects."""

import json
import os
import posixpath
import threading
from collections.abc import Iterator
from functools import cache
from hashlib import file_digest
from typing import TYPE_CHECKING, Any

from dart.errors import InputError
from dart.resources import in_threads
from dart.storage.local import File, LocalStore
from dart.storage.memory import MemoryStore, is_in_memory

if TYPE_CHECKING:
    from dart.storage.s3 import S3Store

REQUESTS = 32  # that one process keeps open
# From this many objects under one prefix, listing it beats asking for each.
_WORTH_LISTING = 1000
_opening = threading.Lock()


def is_remote(path: str) -> bool:
    scheme, found, _ = path.partition("://")
    if found and scheme != "s3" and not is_in_memory(path):
        raise InputError(f"{scheme}:// paths are not supported: use a local path or s3://")
    return bool(found)


def store(path: str) -> LocalStore | S3Store:
    if is_in_memory(path):
        return MemoryStore()
    if not is_remote(path):
        return LocalStore()
    with _opening:  # or every waiting thread would build a client of its own
        return _s3()


@cache
def _s3() -> S3Store:
    from dart.storage.s3 import S3Store

    return S3Store()


def absolute(path: str, base: str = "") -> str:
    """The full form of `path`, which may be relative to the folder `base`."""
    if not path or "\0" in path:
        raise InputError(f"{path!r} is not a path")
    if base and not is_remote(path) and not path.startswith(("/", "~")):
        path = join(base, path)
    return store(path).absolute(path)


def real(path: str) -> str:
    """The same for every link to a file."""
    return absolute(path) if is_remote(path) else os.path.realpath(absolute(path))


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def parent(path: str) -> str:
    return absolute(path).rpartition("/")[0] or "/"


def exists(path: str) -> bool:
    return store(path).stat(path) is not None


def stat_all(paths: list[str]) -> list[File | None]:
    remote = {path for path in paths if is_remote(path)}
    known: dict[str, File | None] = {}
    prefix = "s3://" + posixpath.commonpath([path.removeprefix("s3://") for path in remote] or [""])
    if len(remote) >= _WORTH_LISTING and prefix != "s3://":
        known = {file.path: file for file in walk(prefix)}
    elif remote:
        found = in_threads(store(min(remote)).stat, remote, threads=REQUESTS)
        known = dict(zip(remote, found, strict=True))
    return [known.get(path) if path in remote else LocalStore().listed(path) for path in paths]


def walk(folder: str) -> Iterator[File]:
    return store(folder).walk(folder)


def read(path: str) -> bytes:
    return store(path).read(path)


def write(path: str, data: bytes) -> None:
    """Readers see the old file or the whole new one, never a part of it."""
    with store(path).writing(path) as file:
        file.write(data)


def digest(path: str) -> str:
    with store(path).reading(path) as file:
        return digest_of(file)


def digest_of(file: Any) -> str:
    file.seek(0)
    return file_digest(file, "sha256").hexdigest()


def printable(path: str) -> str:
    """The path as valid text, even if the file system holds it in another encoding."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def as_json(value: object) -> bytes:
    """NaN and infinity become null, which every JSON reader takes."""
    finite = json.loads(json.dumps(value), parse_constant=lambda _: None)
    return json.dumps(finite, indent=2).encode() + b"\n"
