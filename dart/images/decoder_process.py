"""The program in which files are decoded. `dart.images.decoders` starts it and talks to it."""

import faulthandler
import json
import os
import signal
import sys
from contextlib import suppress

import cv2

from dart.errors import DartError
from dart.images.cutting import Cut, read_message, write_message
from dart.storage import files


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)
    # What a library prints must not land among the answers.
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb", buffering=2**20)
    os.dup2(2, 1)
    write_message(answers, b"ready")
    with suppress(EOFError):
        while True:
            answers.flush()
            path, sizes, seconds = json.loads(read_message(requests))
            data = read_message(requests)
            try:
                data = files.read(path) if path else data
            except DartError as error:
                write_message(answers, json.dumps(error.as_data()).encode())
                continue
            _die_after(seconds)
            cut = Cut.of(data, sizes)
            _die_after(0)
            write_message(answers, b"")
            cut.write(answers)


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
