"""One interface to local files and S3 objects."""

import json
from functools import cache
from hashlib import file_digest
from typing import TYPE_CHECKING, Any

from dart.errors import InputError
from dart.storage.local import LocalStore

if TYPE_CHECKING:
    from dart.storage.s3 import S3Store


def is_remote(path: str) -> bool:
    scheme, found, _ = path.partition("://")
    if found and scheme != "s3":
        raise InputError(f"{scheme}:// paths are not supported: use a local path or s3://")
    return bool(found)


def store(path: str) -> "LocalStore | S3Store":
    return _s3() if is_remote(path) else LocalStore()


@cache
def _s3() -> "S3Store":
    from dart.storage.s3 import S3Store

    return S3Store()


def absolute(path: str, base: str = "") -> str:
    """The full form of `path`, which may be relative to the folder `base`."""
    if base and not is_remote(path) and not path.startswith(("/", "~")):
        path = join(base, path)
    return store(path).absolute(path)


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def parent(path: str) -> str:
    return absolute(path).rpartition("/")[0] or "/"


def exists(path: str) -> bool:
    return store(path).stat(path) is not None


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


def write_json(path: str, value: object) -> None:
    """NaN and infinity become null, which every JSON reader takes."""
    finite = json.loads(json.dumps(value), parse_constant=lambda _: None)
    write(path, json.dumps(finite, indent=2).encode() + b"\n")
