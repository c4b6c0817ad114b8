"""Objects in S3, or in any store that AWS_ENDPOINT_URL names."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import NamedTemporaryFile
from typing import Any, BinaryIO, cast

import s3fs
from aiobotocore.session import AioSession
from botocore import exceptions

from dart.errors import DartError, InputError
from dart.storage.local import File
from dart.storage.s3_repeats import CONNECTIONS, Repeats

_SCHEME = "s3://"


class S3Store:
    """s3fs and botocore retry what may pass. What still fails stops the job."""

    def __init__(self) -> None:
        # With botocore's doubling pauses, these attempts outlast a short outage. Its standard
        # mode would give up within seconds, when many threads fail at once and spend its quota.
        retries = {"mode": "legacy", "total_max_attempts": int(os.getenv("AWS_MAX_ATTEMPTS", 9))}
        self._repeats = Repeats(session := AioSession())
        self._s3 = s3fs.S3FileSystem(
            session=session,
            use_listings_cache=False,
            config_kwargs={"max_pool_connections": CONNECTIONS, "retries": retries},
        )

    def absolute(self, path: str) -> str:
        return _SCHEME + posixpath.normpath(path.removeprefix(_SCHEME))

    def stat(self, path: str) -> File | None:
        """None unless an object is there."""
        with _explained(path), suppress(FileNotFoundError):
            found = self._s3.info(path)
            return _file(found) if found["type"] == "file" else None
        return None

    def is_folder(self, path: str) -> bool:
        with _explained(path), suppress(FileNotFoundError):
            return self._s3.info(path)["type"] == "directory"
        return False

    def walk(self, folder: str) -> Iterator[File]:
        """Every object below the prefix, less the empty ones that stand for folders."""
        with _explained(folder):
            found = self._s3.find(folder, detail=True)
        return (_file(entry) for key, entry in found.items() if not key.endswith("/"))

    def glob(self, pattern: str) -> list[str]:
        with _explained(pattern):
            return [_SCHEME + key for key in self._s3.glob(pattern)]

    def read(self, path: str, limit: int = -1) -> bytes:
        with _explained(path):
            if limit >= 0:
                return self._s3.cat_file(path, start=0, end=limit)
            data = self._repeats.fetch(*self._s3.split_path(path)[:2])
            # With more than one stream, s3fs first spends a request on the object's size.
            return self._s3.cat_file(path, max_concurrency=1) if data is None else data

    @contextmanager
    def reading(self, path: str) -> Iterator[BinaryIO]:
        with _explained(path), self._s3.open(path) as file:
            yield file

    @contextmanager
    def writing(self, path: str) -> Iterator[BinaryIO]:
        """The object appears only once the block has ended well."""
        with NamedTemporaryFile() as draft:
            yield cast(BinaryIO, draft)
            draft.flush()
            with _explained(path):
                self._s3.put_file(draft.name, path)

    def create(self, path: str, data: bytes) -> bool:
        """Write an object unless one is there. Of two racing writers, one alone gets True."""
        with _explained(path), suppress(FileExistsError):
            self._s3.pipe_file(path, data, mode="create")
            return True
        return False

    def remove(self, path: str) -> None:
        with _explained(path):
            self._s3.rm_file(path)

    def remove_folder(self, folder: str) -> None:
        # By key, because s3fs's own removal reads brackets and stars in a name as a pattern.
        for file in self.walk(folder):
            self.remove(file.path)


def _file(entry: dict[str, Any]) -> File:
    return File(_SCHEME + entry["name"], entry["size"], entry["ETag"].strip('"'))


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise InputError(f"{path}: access denied ({error})") from error
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such bucket or object") from error
    except (exceptions.NoCredentialsError, exceptions.ProfileNotFound) as error:
        raise InputError(
            f"{path}: no AWS credentials; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and its secret"
        ) from error
    except exceptions.ParamValidationError as error:
        raise InputError(f"{path}: not a valid bucket and key") from error
    except (OSError, exceptions.BotoCoreError, exceptions.ClientError) as error:
        raise DartError(f"{path}: the store failed ({error})") from error
