"""Fill a set of parts, in this process or on Ray."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from dart.resources import cores
from dart.scoring.estimators import Estimator
from dart.scoring.inputs import key
from dart.scoring.parts import Parts
from dart.scoring.stage import Scorer, result_schema
from dart.settings.base import Job
from dart.storage.local import File

log = logging.getLogger(__name__)
# In units of one photograph through the fast trait model alone.
_COST_OF_SLOW = 16
_WORTH_GPU = 2_000
_WORTH_RAY = 50_000
_PER_PART = 512
_BYTES_AT_ONCE = 2**26


def scorer_here(estimators: Sequence[Estimator], count: int, job: Job) -> Scorer:
    small = job.device == "auto" and count * _cost(estimators) < _WORTH_GPU
    return Scorer(estimators, "cpu" if small else job.device, cores())


def fill(parts: Parts, sources: Sequence[File], estimators: Sequence[Estimator], job: Job) -> int:
    """Score the files that the parts lack, and give how many those were."""
    finished = parts.index()
    todo = [source for source in dict.fromkeys(sources) if key(source) not in finished]
    if not todo:
        return 0
    cost = _cost(estimators)
    address = job.address(worth_starting=len(todo) * cost >= _WORTH_RAY)
    # A part is a few seconds' work, and a small job still has enough of them to share out.
    size = max(16, min(_PER_PART // cost, len(todo) // 16))
    batches = [todo[start : start + size] for start in range(0, len(todo), size)]
    counts: Iterator[int]
    if address is None:
        counts = map(partial(_score_part, parts, scorer_here(estimators, len(todo), job)), batches)
    else:
        from dart.distributed.map import map_on_ray

        counts = map_on_ray(partial(_stage, parts, estimators), batches, address, job.device)
    _drain(counts, len(todo), show=len(batches) > 1 and log.isEnabledFor(logging.INFO))
    return len(todo)


def rows_at_once(estimators: Sequence[Estimator]) -> int:
    """How many rows the merge may hold."""
    kinds = result_schema(estimators).types
    floats = sum(kind.list_size if pa.types.is_fixed_size_list(kind) else 16 for kind in kinds)
    return max(1, _BYTES_AT_ONCE // (4 * floats))


def _cost(estimators: Sequence[Estimator]) -> int:
    return _COST_OF_SLOW if any(estimator.is_slow for estimator in estimators) else 1


def _stage(parts: Parts, estimators: Sequence[Estimator], device: str, threads: int) -> Any:
    return partial(_score_part, parts, Scorer(estimators, device, threads))


def _score_part(parts: Parts, scorer: Scorer, batch: Sequence[Sequence[Any]]) -> int:
    sources = [File(*entry) for entry in batch]
    parts.add(sources, scorer(sources))
    return len(sources)


def _drain(counts: Iterator[int], total: int, show: bool) -> None:
    from tqdm import tqdm

    with tqdm(total=total, unit=" images", disable=not show, mininterval=1) as bar:
        for count in counts:
            bar.update(count)
