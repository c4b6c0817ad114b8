"""Let one machine's training workers meet through a file.

torch's usual TCP meeting point listens on every interface and asks the name server about
each worker that joins.
"""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import ray
import ray.train
import torch.distributed
from ray.train.backend import Backend
from ray.train.torch import TorchConfig


@dataclass
class FileRendezvous(TorchConfig):
    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend


class _FileBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        url = f"file://{backend_config.folder}/{uuid4().hex}"
        ray.get(worker_group.execute_async(_join, backend_config.backend, url))


def _join(backend: str, url: str) -> None:
    context = ray.train.get_context()
    torch.distributed.init_process_group(
        backend, url, rank=context.get_world_rank(), world_size=context.get_world_size()
    )
