"""The cores that this process may use, and threads to use them."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def cores() -> int:
    """CPU cores, within any affinity mask and container quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limit.read_text().split() if limit.exists() else ("max", "1")
    return min(count or 1, math.ceil(int(quota) / int(period))) if quota != "max" else count or 1


def in_threads(
    function: Callable[..., Any], *items: Iterable[Any], threads: int | None = None
) -> list[Any]:
    """`map` on every core, or on more threads for work that waits. An error ends it early."""
    pool = ThreadPoolExecutor(threads or cores())
    try:
        return list(pool.map(function, *items))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def repeating(action: Callable[[], object], seconds: float) -> Iterator[None]:
    """Call `action` at intervals, in a thread that has ended when the block has."""
    finished = threading.Event()

    def repeat() -> None:
        while not finished.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
