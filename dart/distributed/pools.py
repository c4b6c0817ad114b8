"""How many actors of which kind a cluster gets."""

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Pool(NamedTuple):
    """`actors` start at once. Ray may add more, up to `most`, as the cluster grows."""

    stage: Literal["fused", "decode", "infer"]
    actors: int
    most: int
    cpus: int
    gpus: int


def plan_pools(
    resources: Mapping[str, float], batches: int, device: str, may_grow: bool
) -> list[Pool]:
    """On CPUs, one fused actor per core. With GPUs, one actor on each, fed by the other cores.

    The starting actors fit the cluster together. A pool for which it has nothing yet starts
    with one actor, whose request makes an autoscaler add a node.
    """
    cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))

    def sizes(room: int) -> tuple[int, int]:
        actors = max(1, min(room, batches))
        return actors, batches if may_grow else actors

    if device == "cpu" or (device == "auto" and not gpus):
        return [Pool("fused", *sizes(cpus), cpus=1, gpus=0)]
    # Inference gives up its core where reserving one would leave decoding with too few.
    infer = Pool("infer", *sizes(gpus), cpus=int(cpus >= 3 * max(1, gpus)), gpus=1)
    return [Pool("decode", *sizes(cpus - infer.actors * infer.cpus), cpus=1, gpus=0), infer]
