"""A run's weights, optimiser state and step, in one safetensors file."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from dart.errors import DartError
from dart.models.networks import serialise
from dart.storage import files
from dart.training.optimiser import Optimiser

log = logging.getLogger(__name__)
_CHECKSUM = "sha256"


@dataclass(frozen=True)
class Checkpoint:
    path: str

    def step(self) -> int:
        return int(self._read().get("step", 0))

    def save(self, objective: nn.Module, optimiser: Optimiser, step: int, note: str) -> None:
        tensors = {
            "step": torch.tensor(step),
            **objective.state_dict(prefix="objective/"),
            **{f"optimiser/{name}": value for name, value in optimiser.state().items()},
        }
        if not all(value.isfinite().all() for value in tensors.values()):
            raise DartError(f"training diverged before step {step}: the weights are not finite")
        files.write(self.path, serialise(tensors | {_CHECKSUM: _checksum(tensors)}))
        files.write(self._note_path, note.encode())

    def note(self) -> str:
        """The progress line of the latest save, for whoever watches from another machine."""
        return files.read(self._note_path).decode() if files.exists(self._note_path) else ""

    @property
    def _note_path(self) -> str:
        return self.path.removesuffix(".safetensors") + ".txt"

    def restore(self, objective: nn.Module, optimiser: Optimiser | None = None) -> int:
        """Load what was saved, if anything was, and give its step."""
        tensors = self._read()
        if tensors:
            objective.load_state_dict(_below("objective/", tensors))
            if optimiser:
                optimiser.restore(_below("optimiser/", tensors))
        return int(tensors.get("step", 0))

    def _read(self) -> dict[str, Tensor]:
        """A damaged checkpoint holds no work. One of 0.4.0 has no checksum to show damage."""
        if not files.exists(self.path):
            return {}
        with suppress(SafetensorError):
            tensors = safetensors.torch.load(files.read(self.path))
            stored = tensors.pop(_CHECKSUM, None)
            if stored is None or stored.equal(_checksum(tensors)):
                return tensors
        log.warning("%s is damaged, so training starts again.", self.path)
        return {}


def _checksum(tensors: dict[str, Tensor]) -> Tensor:
    return torch.tensor(list(sha256(serialise(tensors)).digest()), dtype=torch.uint8)


def _below(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): value for k, value in tensors.items() if k.startswith(prefix)}
