"""Fill a set of parts, in this process or on Ray."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import cv2
import pyarrow as pa

from dart.images import decoder_pool
from dart.images.crops import Crops, messages, read_message
from dart.models.runtime import choose_device
from dart.progress import progress
from dart.resources import cores
from dart.scoring.decoding import Decoder
from dart.scoring.estimators import Estimator
from dart.scoring.inputs import Source, key
from dart.scoring.parts import Parts, add
from dart.scoring.stage import Scorer, as_table, result_schema
from dart.scoring.steps import Inference, measure
from dart.scoring.timing import INFER, MEASURE, Clock
from dart.settings.base import Job
from dart.storage.local import File
from dart.tables.identity import NOBODY, Identity

# In units of one photograph through the fast trait model alone.
_COST_OF_SLOW = 16
_WORTH_GPU = 2_000
_WORTH_RAY = 50_000
_WORTH_OVERLAPPING = 6  # threads
_PER_PART = 512
_BYTES_AT_ONCE = 2**26
Entries = Sequence[Sequence[Any]]  # each a file and who it is stated to be of, as JSON gives them
Answer = tuple[int, dict[str, float]]  # images, and seconds by step


def scorer_here(estimators: Sequence[Estimator], sources: Sequence[Source], job: Job) -> Scorer:
    decoder_pool.warm_up(min(cores(), sum(isinstance(source, File) for source in sources)))
    small = job.device == "auto" and len(sources) * _cost(estimators) < _WORTH_GPU * cores()
    return Scorer(estimators, "cpu" if small else job.device, cores())


class Filled(NamedTuple):
    images: int
    seconds: dict[str, float]  # of each step, added up over all that worked on it


def fill(
    parts: Parts,
    sources: Sequence[File],
    estimators: Sequence[Estimator],
    job: Job,
    stated: Sequence[Identity] = (),
) -> Filled:
    """Score the files that the parts lack."""
    finished = parts.finished()
    whose = dict(zip(sources, stated or [NOBODY] * len(sources), strict=True))
    todo = [source for source in whose if key(source) not in finished]
    if not todo:
        return Filled(0, {})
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
    answers: Iterator[Answer]
    if address is None:
        answers = _here(work, scorer_here(estimators, todo, job), batches)
    else:
        from dart.distributed.map import map_on_ray

        answers = map_on_ray(work, batches, address, job.device)
    seconds = Counter[str]()
    with progress(len(todo), "images", worth_showing=len(batches) > 1) as advance:
        for count, own in answers:
            advance(count)
            seconds.update(own)
    return Filled(len(todo), dict(seconds))


def _here(work: _Work, scorer: Scorer, batches: Sequence[Entries]) -> Iterator[Answer]:
    """With many cores two parts overlap, or all would wait for each one's last photograph."""
    if scorer.threads < _WORTH_OVERLAPPING:
        yield from map(partial(work.score, scorer), batches)
        return
    pool = ThreadPoolExecutor(2)
    try:
        yield from pool.map(partial(work.score, scorer), batches)
    finally:
        pool.shutdown(cancel_futures=True)


def rows_at_once(estimators: Sequence[Estimator]) -> int:
    """How many rows the merge may hold."""
    kinds = result_schema(estimators).types
    floats = sum(kind.list_size if pa.types.is_fixed_size_list(kind) else 16 for kind in kinds)
    return max(1, _BYTES_AT_ONCE // (4 * floats))


def _cost(estimators: Sequence[Estimator]) -> int:
    return _COST_OF_SLOW if any(estimator.is_slow for estimator in estimators) else 1


@dataclass(frozen=True)
class _Work:
    """The stages that Ray's actors build. Between them travel crops and maps, never files."""

    folder: str  # of the parts
    estimators: Sequence[Estimator]
    device: str

    def fused(self) -> Callable[[Entries, pa.Buffer], Answer]:
        scorer = Scorer(self.estimators, "cpu", 1)
        return lambda batch, _: self.score(scorer, batch)

    def decode(self) -> Callable[[Entries, pa.Buffer], bytes]:
        decoder = Decoder([estimator.size for estimator in self.estimators], 1, clock := Clock())
        return lambda batch, _: _packed(decoder.map(list, _files(batch), 1), clock.take())

    def infer(self) -> Callable[[Entries, pa.Buffer], bytes]:
        inference, clock = Inference(self.estimators, choose_device(self.device)), Clock()

        def stage(batch: Entries, data: pa.Buffer) -> bytes:
            (cuts, seconds), size = _unpacked(data, len(batch)), inference.batch
            with clock.timing(INFER):
                done = [
                    inference(cuts[start : start + size]) for start in range(0, len(cuts), size)
                ]
            return _packed(chain(*done), seconds | clock.take())

        return stage

    def measure(self) -> Callable[[Entries, pa.Buffer], Answer]:
        cv2.setNumThreads(1)

        def stage(batch: Entries, data: pa.Buffer) -> Answer:
            cuts, seconds = _unpacked(data, len(batch))
            with (clock := Clock()).timing(MEASURE):
                rows = as_table(measure(self.estimators, cuts), self.estimators)
            return self._add(batch, rows), seconds | clock.take()

        return stage

    def score(self, scorer: Scorer, batch: Entries) -> Answer:
        return self._add(batch, scorer.table(_files(batch))), scorer.clock.take()

    def _add(self, batch: Entries, rows: pa.Table) -> int:
        add(self.folder, _files(batch), [who for _, who in batch], rows, self.estimators)
        return len(batch)


def _files(batch: Entries) -> list[File]:
    return [File(*entry) for entry, _ in batch]


def _packed(cuts: Iterable[Crops], seconds: dict[str, float]) -> bytes:
    return b"".join(chain(messages(json.dumps(seconds).encode()), *map(Crops.pieces, cuts)))


def _unpacked(data: pa.Buffer, count: int) -> tuple[list[Crops], dict[str, float]]:
    """The arrays are views of `data`, since a copy would be most of the inference actor's work."""
    seconds = json.loads(bytes(read_message(read := pa.BufferReader(data).read_buffer)))
    return [Crops.read(read) for _ in range(count)], seconds
