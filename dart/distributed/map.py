"""Run a stage over batches in a Ray Data actor pool."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import ray
import ray.data

from dart.distributed.session import connected
from dart.errors import DartError, InputError

Stage = Callable[[Any], Any]


@dataclass(frozen=True)
class Pool:
    actors: int
    cpus: int
    gpus: int


def plan_pool(resources: dict[str, float], batches: int, device: str) -> Pool:
    """An actor per GPU with its share of the cores to decode for it, or else one per core."""
    cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    if device == "cuda" or (device == "auto" and gpus):
        return Pool(max(1, min(gpus, batches)), max(1, min(8, cpus // max(1, gpus))), 1)
    return Pool(max(1, min(cpus, batches)), 1, 0)


def map_on_ray(
    build: Callable[[str, int], Stage], batches: Sequence[Any], address: str, device: str
) -> Iterator[Any]:
    """Each batch's result, in any order. Both must be JSON. `build` takes device and threads."""
    with connected(address, gpus=int(device == "cuda")):
        pool = plan_pool(ray.cluster_resources(), len(batches), device)
        items = [{"json": json.dumps(batch)} for batch in batches]
        dataset = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
            _Actor,
            fn_constructor_args=([ray.put(build)], device if pool.gpus else "cpu", pool.cpus),
            batch_size=1,
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
            compute=ray.data.ActorPoolStrategy(
                min_size=1,
                initial_size=pool.actors,
                # Asking for more than there is makes an autoscaling cluster grow.
                max_size=pool.actors if address == "local" else len(batches),
            ),
        )
        for block in dataset.iter_batches(batch_size=None, prefetch_batches=0):
            for answer in map(json.loads, block["json"]):
                if "error" in answer:
                    raise (InputError if answer["is_input"] else DartError)(answer["error"])
                yield answer["result"]


class _Actor:
    def __init__(self, build: list[ray.ObjectRef], device: str, threads: int) -> None:
        self._build = lambda: ray.get(build[0])(device, threads)
        self._stage: Stage | None = None

    def __call__(self, block: dict[str, np.ndarray]) -> dict[str, list[str]]:
        return {"json": [json.dumps(self._answer(json.loads(text))) for text in block["json"]]}

    def _answer(self, batch: Any) -> dict[str, Any]:
        # A failure that dart can explain travels as data, so the user gets its one line.
        try:
            self._stage = self._stage or self._build()
            return {"result": self._stage(batch)}
        except DartError as error:
            return {"error": str(error), "is_input": isinstance(error, InputError)}
