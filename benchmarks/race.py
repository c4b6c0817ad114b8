"""Contestants take turns, so a passing slowdown falls on all. Figures are medians of rounds."""

import statistics
import time
from collections.abc import Callable
from typing import Any

from dart.resources import cores

PUBLISHED = "published approach"
Contestant = Callable[[], int]


def start_table(machine: str) -> None:
    print(f"{machine}, {cores()} cores\n\n| Input | Method | Images/s | Ratio |\n|---|---|---|---|")


def counted(work: Callable[[Any], object], items: Any) -> Contestant:
    def contestant() -> int:
        result: Any = work(items)
        if hasattr(result, "schema") and set(result["status"].to_pylist()) != {"ok"}:
            raise SystemExit("some benchmark files were not scored, so the timing would mislead")
        return len(items)

    return contestant


def race(title: str, contestants: dict[str, Contestant], rounds: int) -> None:
    rates: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            start = time.perf_counter()
            rates[name].append(contestant() / (time.perf_counter() - start))
    medians = {name: statistics.median(values) for name, values in rates.items()}
    for name, rate in medians.items():
        print(f"| {title} | {name} | {rate:,.1f} | {rate / medians[PUBLISHED]:.2f} |", flush=True)
