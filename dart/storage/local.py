"""Files on this machine."""

import glob
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple
from uuid import uuid4

from dart.errors import DartError, InputError

UNFINISHED = ".unfinished"


class File(NamedTuple):
    """`version` changes whenever the contents do: a modification time or an ETag."""

    path: str
    size: int
    version: str


class LocalStore:
    def absolute(self, path: str) -> str:
        return os.path.abspath(os.path.expanduser(path))

    def stat(self, path: str) -> File | None:
        """None unless a regular file is there."""
        with _explained(path):
            try:
                found = os.stat(path)
            except (FileNotFoundError, NotADirectoryError):
                return None
        regular = stat.S_ISREG(found.st_mode)
        return File(path, found.st_size, str(found.st_mtime_ns)) if regular else None

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def walk(self, folder: str, above: tuple[str, ...] = ()) -> Iterator[File]:
        """Every file below the folder. Links are followed, but not round a loop."""
        real = os.path.realpath(folder)
        if real in above or not os.path.isdir(folder):
            return
        with _explained(folder):
            entries = list(os.scandir(folder))
        for entry in entries:
            if entry.is_dir():
                yield from self.walk(entry.path, (*above, real))
            elif file := self.stat(entry.path):
                yield file
            elif entry.is_symlink():
                yield File(entry.path, 0, "dangling")  # so that reading it names the cause

    def glob(self, pattern: str) -> list[str]:
        return glob.glob(pattern, recursive=True)

    def read(self, path: str, limit: int = -1) -> bytes:
        with self.reading(path) as file:
            return file.read(limit)

    @contextmanager
    def reading(self, path: str) -> Iterator[BinaryIO]:
        with _explained(path), open(path, "rb") as file:
            yield file

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        """The file takes its name only once the block has ended well."""
        target = Path(path)
        draft = target.with_name(f".{uuid4().hex}{UNFINISHED}")
        with _explained(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with open(draft, "w+b") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)

    def make_folder(self, folder: str) -> None:
        with _explained(folder):
            os.makedirs(folder, exist_ok=True)

    def remove(self, path: str) -> None:
        with _explained(path):
            Path(path).unlink(missing_ok=True)

    def remove_folder(self, folder: str) -> None:
        with _explained(folder), suppress(FileNotFoundError):
            shutil.rmtree(folder)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except (
        FileNotFoundError,
        PermissionError,
        IsADirectoryError,
        NotADirectoryError,
        FileExistsError,
    ) as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except OSError as error:
        raise DartError(f"{path}: {error.strerror or error}") from error
