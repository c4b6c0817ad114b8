"""What this process may use."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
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
