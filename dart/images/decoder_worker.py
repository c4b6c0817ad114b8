"""The program in which files are decoded. `dart.images.decoder_pool` starts it and talks to it."""

import faulthandler
import json
import os
import signal
import sys
import traceback
from contextlib import suppress

import cv2

from dart.errors import DartError, InputError
from dart.images.crops import UNOPENED, Crops, messages, read_message
from dart.storage import files


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)
    # What a library prints must not land among the answers.
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb", buffering=2**20)
    os.dup2(2, 1)
    answers.writelines(messages(b"ready"))
    with suppress(EOFError):
        while True:
            answers.flush()
            path, sizes, seconds = json.loads(read_message(requests.read))
            data = read_message(requests.read)
            try:
                cut = _cut(path or data, sizes, seconds)
            except Exception as error:
                known = error if isinstance(error, DartError) else _own_fault(error, path)
                answers.writelines(messages(json.dumps(known.as_data()).encode()))
                continue
            answers.writelines(messages(b"") + cut.pieces())


def _cut(file: str | bytes, sizes: list[int], seconds: float) -> Crops:
    try:
        data = files.read(file) if isinstance(file, str) else file
    except (InputError, MemoryError) as error:
        return Crops.failed(f"{UNOPENED} ({str(error).rpartition(': ')[2] or 'not enough memory'})")
    _die_after(seconds)
    try:
        return Crops.of(data, sizes)
    finally:
        _die_after(0)


def _own_fault(error: Exception, path: str | None) -> DartError:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return DartError(
        f"a fault in dart itself, on {path or 'a photograph'}: {error!r} at "
        f"{os.path.basename(place.filename)}, line {place.lineno}"
    )


def _die_after(seconds: float) -> None:
    """0 calls it off. These timers need no interpreter, so they also end a loop inside C."""
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # a parent may have had it ignored
        signal.setitimer(signal.ITIMER_REAL, seconds)
    elif seconds:  # Windows has only this one, which starts a thread each time
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
