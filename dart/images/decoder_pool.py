"""Decode files in other processes, so that one which crashes or hangs costs only its own row."""

import atexit
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, cast

from dart.errors import DartError
from dart.images.crops import Crops, messages, read_message
from dart.storage import files

_SECONDS = 30
ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # Without these, glibc hands each photograph's memory back and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
}


class _Decoder:
    """One process, which ends when its input closes, and so with this one at the latest."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "dart.images.decoder_worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            pipesize=2**18,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._read = cast(IO[bytes], self._process.stdout).read
        self._is_ready = False

    def cut(self, file: bytes | str, sizes: Sequence[int], seconds: float) -> Crops | DartError:
        """An error of the disk or of dart's own leaves the decoder fit for use."""
        self._is_ready = self._is_ready or read_message(self._read) == b"ready"
        path, data = (file, b"") if isinstance(file, str) else (None, file)
        self._requests.writelines(messages(json.dumps([path, sizes, seconds]).encode(), data))
        self._requests.flush()
        if failure := read_message(self._read):
            return DartError.rebuilt(*json.loads(failure))
        return Crops.read(self._read)

    def close(self) -> bool:
        """Gives whether the process had ever started properly."""
        self._process.kill()
        with suppress(OSError), self._process:
            pass
        return self._is_ready


# Kept between jobs, because starting one takes as long as decoding fifty photographs.
_idle: list[_Decoder] = []
atexit.register(lambda: [decoder.close() for decoder in _idle])
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def warm_up(count: int) -> None:
    """Let this many decoders start while the caller does something else."""
    _idle.extend(_Decoder() for _ in range(count - len(_idle)))


def decode_safely(file: bytes | str, sizes: Sequence[int]) -> Crops:
    """From contents or a path. A file is blamed only when it ends a fresh decoder too."""
    # A decoder reads other files itself, but /dev/stdin and its like would name its own.
    if isinstance(file, str) and (files.is_remote(file) or file.startswith(("/dev/", "/proc/"))):
        file = files.read(file)
    seconds = float(os.environ.get("DART_DECODE_SECONDS", _SECONDS))
    for attempt in range(2):
        decoder, start = _Decoder() if attempt else _take(), time.monotonic()
        try:
            cut = decoder.cut(file, sizes, seconds)
        except EOFError, OSError:
            had_started = decoder.close()
        else:
            _idle.append(decoder)
            if isinstance(cut, DartError):
                raise cut
            return cut
    if not had_started:
        raise DartError(
            f"cannot start a decoder: try {sys.executable} -m dart.images.decoder_worker"
        )
    hung = time.monotonic() - start >= seconds
    cause = f"decoding took over {seconds:g} s" if hung else "the file crashed the decoder"
    return Crops.failed(cause)


def _take() -> _Decoder:
    try:
        return _idle.pop()
    except IndexError:
        return _Decoder()
