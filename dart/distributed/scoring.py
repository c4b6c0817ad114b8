"""Fill a set of parts, in this process or on Ray."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from dart.images import decoder_pool
from dart.images.crops import Crops
from dart.progress import progress
from dart.resources import cores
from dart.scoring.decoding import Decoder
from dart.scoring.estimators import Estimator
from dart.scoring.inputs import Source, key
from dart.scoring.parts import Parts, add
from dart.scoring.stage import Scorer, result_schema
from dart.settings.base import Job
from dart.storage.local import File
from dart.tables.identity import NOBODY, Identity

# In units of one photograph through the fast trait model alone.
_COST_OF_SLOW = 16
_WORTH_GPU = 2_000
_WORTH_RAY = 50_000
_PER_PART = 512
_BYTES_AT_ONCE = 2**26
Entries = Sequence[Sequence[Any]]  # each a file and who it is stated to be of, as JSON gives them


def scorer_here(estimators: Sequence[Estimator], sources: Sequence[Source], job: Job) -> Scorer:
    decoder_pool.warm_up(min(cores(), sum(isinstance(source, File) for source in sources)))
    small = job.device == "auto" and len(sources) * _cost(estimators) < _WORTH_GPU * cores()
    return Scorer(estimators, "cpu" if small else job.device, cores())


def fill(
    parts: Parts,
    sources: Sequence[File],
    estimators: Sequence[Estimator],
    job: Job,
    stated: Sequence[Identity] = (),
) -> int:
    """Score the files that the parts lack, and give how many those were."""
    finished = parts.finished()
    whose = dict(zip(sources, stated or [NOBODY] * len(sources), strict=True))
    todo = [source for source in whose if key(source) not in finished]
    if not todo:
        return 0
    cost = _cost(estimators)
    address = job.address(worth_starting=len(todo) * cost >= _WORTH_RAY)
    # A part is a few seconds' work, and a small job still has enough of them to share out.
    threads = 1 if address else cores()
    size = max(16 * threads, min(_PER_PART * threads // cost, len(todo) // 16))
    batches = [
        [(source, whose[source]) for source in todo[start : start + size]]
        for start in range(0, len(todo), size)
    ]
    work = _Work(parts.folder, estimators, job.device)
    counts: Iterator[int]
    if address is None:
        counts = map(partial(work.score, scorer_here(estimators, todo, job)), batches)
    else:
        from dart.distributed.map import map_on_ray

        counts = map_on_ray(work, batches, address, job.device)
    with progress(len(todo), "images", worth_showing=len(batches) > 1) as advance:
        for count in counts:
            advance(count)
    return len(todo)


def rows_at_once(estimators: Sequence[Estimator]) -> int:
    """How many rows the merge may hold."""
    kinds = result_schema(estimators).types
    floats = sum(kind.list_size if pa.types.is_fixed_size_list(kind) else 16 for kind in kinds)
    return max(1, _BYTES_AT_ONCE // (4 * floats))


def _cost(estimators: Sequence[Estimator]) -> int:
    return _COST_OF_SLOW if any(estimator.is_slow for estimator in estimators) else 1


@dataclass(frozen=True)
class _Work:
    """The stages that Ray's actors build. Between the two halves travel crops, never files."""

    folder: str  # of the parts
    estimators: Sequence[Estimator]
    device: str

    def fused(self) -> Callable[[Entries, bytes], int]:
        scorer = Scorer(self.estimators, "cpu", 1)
        return lambda batch, _: self.score(scorer, batch)

    def decode(self) -> Callable[[Entries, bytes], bytes]:
        cutter = Decoder([estimator.size for estimator in self.estimators], 1)

        def stage(batch: Entries, _: bytes) -> bytes:
            crops = io.BytesIO()
            for cut in cutter.map(list, [File(*entry) for entry, _ in batch], 1):
                cut.write(crops)
            return crops.getvalue()

        return stage

    def infer(self) -> Callable[[Entries, bytes], int]:
        scorer = Scorer(self.estimators, self.device, cores())

        def stage(batch: Entries, data: bytes) -> int:
            crops = io.BytesIO(data)
            return self.score(scorer, batch, [Crops.read(crops) for _ in batch])

        return stage

    def score(self, scorer: Scorer, batch: Entries, cuts: Sequence[Crops] = ()) -> int:
        sources, stated = [File(*entry) for entry, _ in batch], [who for _, who in batch]
        add(self.folder, sources, stated, scorer.table(cuts or sources), self.estimators)
        return len(sources)
