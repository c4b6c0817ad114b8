"""Keep two runs from working on one output."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from dart.errors import DartError, InputError
from dart.resources import repeating
from dart.storage import files
from dart.storage.local import explained

_BEAT_SECONDS = 2
_SILENT_BEATS = 5


@contextmanager
def holding(folder: str, out: str) -> Iterator[None]:
    """Hold the lock in `folder`, or refuse. A run that has died holds none."""
    path = files.join(folder, "lock")
    refusal = InputError(f"another run is working on {out}: wait for it, or stop it")
    with (_lease if files.is_remote(path) else _file_lock)(path, refusal):
        yield


@contextmanager
def _file_lock(path: str, refusal: InputError) -> Iterator[None]:
    from filelock import FileLock, Timeout

    files.store(path).make_folder(os.path.dirname(path))  # type: ignore[union-attr]
    with explained(path):
        try:
            lock = FileLock(path).acquire(blocking=False)
        except Timeout:
            raise refusal from None
    with lock:
        yield


@contextmanager
def _lease(path: str, refusal: InputError) -> Iterator[None]:
    """An object that its holder keeps rewriting. Watching it for a while needs no shared clock."""
    store = files.store(path)
    if seen := store.stat(path):
        for _ in range(4 * _SILENT_BEATS):
            time.sleep(_BEAT_SECONDS / 4)
            if (now := store.stat(path)) is None:
                break
            if now != seen:
                raise refusal
        store.remove(path)
    if not store.create(path, uuid4().bytes):  # type: ignore[union-attr]
        raise refusal

    def beat() -> None:
        with suppress(DartError):  # the job itself reports a store that stays away
            files.write(path, uuid4().bytes)

    try:
        with repeating(beat, _BEAT_SECONDS):
            yield
    finally:
        with suppress(DartError):
            store.remove(path)
