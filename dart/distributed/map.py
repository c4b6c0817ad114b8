"""Run stages over batches in Ray Data actor pools."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import pyarrow as pa
import ray
import ray.data

from dart.distributed.pools import plan_pools
from dart.distributed.session import connected
from dart.errors import DartError

Stage = Callable[[Any, pa.Buffer], Any]


class Work(Protocol):
    """Builds each kind of stage. The last three hand bytes on, in this order."""

    def fused(self) -> Stage: ...
    def decode(self) -> Stage: ...
    def infer(self) -> Stage: ...
    def measure(self) -> Stage: ...


def map_on_ray(work: Work, batches: Sequence[Any], address: str, device: str) -> Iterator[Any]:
    """Each batch's result, in any order. Batches and results must be JSON."""
    with connected(address, gpus=int(device == "cuda")):
        shared = [ray.put(work)]
        dataset: Any = ray.data.from_arrow([_block({"batch": batch}) for batch in batches])
        for pool in plan_pools(ray.cluster_resources(), len(batches), device, address != "local"):
            dataset = dataset.map_batches(
                _Actor,
                fn_constructor_args=(shared, pool.stage),
                batch_size=1,
                batch_format="pyarrow",
                num_cpus=pool.cpus,
                num_gpus=pool.gpus,
                compute=ray.data.ActorPoolStrategy(
                    min_size=1, initial_size=pool.actors, max_size=pool.most
                ),
            )
        for block in dataset.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for answer in map(json.loads, block["json"].to_pylist()):
                if "error" in answer:
                    raise DartError.rebuilt(*answer["error"])
                yield answer["result"]


def _block(message: dict[str, Any], data: bytes = b"") -> pa.Table:
    buffers = [None, pa.array([0, len(data)], pa.int64()).buffers()[1], pa.py_buffer(data)]
    uncopied = pa.Array.from_buffers(pa.large_binary(), 1, buffers)
    return pa.table({"json": [json.dumps(message)], "data": uncopied})


class _Actor:
    def __init__(self, work: list[ray.ObjectRef], stage: str) -> None:
        self._build = lambda: getattr(ray.get(work[0]), stage)()
        self._stage: Stage | None = None

    def __call__(self, block: pa.Table) -> pa.Table:
        rows = zip(block["json"].to_pylist(), block["data"], strict=True)
        return pa.concat_tables(
            self._answer(json.loads(text), data.as_buffer()) for text, data in rows
        )

    def _answer(self, message: dict[str, Any], data: pa.Buffer) -> pa.Table:
        if "error" in message:
            return _block(message)
        # A failure that dart can explain travels as data, so the user gets its one line.
        try:
            self._stage = self._stage or self._build()
            result = self._stage(message["batch"], data)
        except DartError as error:
            return _block({"error": error.as_data()})
        return _block(message, result) if isinstance(result, bytes) else _block({"result": result})
