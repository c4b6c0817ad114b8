"""Run a dart command in a process of its own, and measure it."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import Any, NamedTuple

import psutil


class Usage(NamedTuple):
    seconds: float
    gigabytes: float  # the peak of the command's own process
    worker_gigabytes: float  # the peak of its largest scoring actor

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def run(*arguments: Any, program: tuple[str, ...] = ("-m", "dart"), **options: Any) -> Usage:
    start, own, worker = time.perf_counter(), 0, 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, *program, *map(str, arguments)], **quiet, **options) as job:
        for turn in range(sys.maxsize):
            with suppress(psutil.Error):
                own = max(own, job.memory_info().rss)
                for child in job.children(recursive=True) if turn % 100 == 99 else ():
                    worker = max(
                        worker,
                        child.memory_info().rss * ("MapWorker" in "".join(child.cmdline()[:1])),
                    )
            if job.poll() is not None:
                break
            time.sleep(0.02)
    if job.returncode:
        raise SystemExit(f"failed: {' '.join(map(str, arguments))}")
    return Usage(time.perf_counter() - start, own / 1e9, worker / 1e9)
