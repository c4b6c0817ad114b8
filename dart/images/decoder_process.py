"""The program in which files are decoded. `dart.images.decoders` starts it and talks to it."""

import faulthandler
import json
import os
import signal
import sys
from contextlib import suppress

import cv2

from dart.images.cutting import Cut, read_message, write_message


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
            sizes, seconds = json.loads(read_message(requests))
            data = read_message(requests)
            # This timer needs no interpreter, so it also ends a loop inside a C library.
            faulthandler.dump_traceback_later(seconds, exit=True)
            cut = Cut.of(data, sizes)
            faulthandler.cancel_dump_traceback_later()
            cut.write(answers)


if __name__ == "__main__":
    main()
