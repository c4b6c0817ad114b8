"""Fetch and decode photographs on every core. A failing store raises; only bytes make a bad row."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Any

import cv2

from dart.errors import ArchivedError, UnreadableError
from dart.images.crops import UNOPENED, Crops
from dart.images.decode import MAX_BYTES
from dart.images.decoder_pool import decode_safely
from dart.resources import in_threads
from dart.scoring.inputs import Source
from dart.scoring.timing import DECODE, Clock
from dart.storage import files
from dart.storage.local import File


class Decoder:
    def __init__(self, sizes: Iterable[int], cores: int, clock: Clock) -> None:
        self._sizes, self._cores, self._clock = sorted(set(sizes)), cores, clock

    def map(
        self, work: Callable[[list[Crops]], list[Any]], sources: Sequence[Source], most: int
    ) -> list[Any]:
        """Each source's result, in order. `work` gets `most` cuts at a time, or fewer."""
        size = max(1, min(most, len(sources) // self._cores))
        results: list[Any] = [None] * len(sources)
        queue, turn = _downloading(sources, files.REQUESTS + self._cores), threading.Lock()

        def batch(_: int) -> None:
            cuts: dict[int, Crops] = {}
            for _ in range(size):
                with turn:
                    number, download = next(queue, (-1, None))
                if number >= 0:
                    with self._clock.timing(DECODE):
                        cuts[number] = self._cut(sources[number], download)
            for number, result in zip(cuts, work([*cuts.values()]), strict=True):
                results[number] = result

        opencv_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        try:
            with closing(queue):
                in_threads(batch, range(0, len(sources), size), threads=self._cores)
        finally:
            cv2.setNumThreads(opencv_threads)
        return results

    def _cut(self, source: Source, download: Future[bytes] | None) -> Crops:
        if not isinstance(source, File):
            return Crops.of(source, self._sizes)
        if source.size > MAX_BYTES:
            return Crops(
                UnreadableError.status, f"the file is over the limit of {MAX_BYTES:,} bytes"
            )
        try:
            cut = decode_safely(download.result() if download else source.path, self._sizes)
        except ArchivedError:
            cut = Crops.failed(f"{UNOPENED} (it is archived: restore it, and run again)")
        cut.path = source.path
        return cut


def _downloading(
    sources: Sequence[Source], ahead: int
) -> Generator[tuple[int, Future[bytes] | None]]:
    """Each source's number and, if it is remote, a download begun `ahead` sources earlier."""
    begun: deque[tuple[int, Future[bytes] | None]] = deque()
    with ThreadPoolExecutor(ahead) as pool:
        for number, one in enumerate(sources):
            is_due = isinstance(one, File) and files.is_remote(one.path) and one.size <= MAX_BYTES
            begun.append((number, pool.submit(files.read, one.path) if is_due else None))  # type: ignore[union-attr]
            if len(begun) == ahead:
                yield begun.popleft()
        while begun:
            yield begun.popleft()
