"""The optimiser: AdamW, with Muon for the hidden convolutions where a recipe asks for it."""

import torch
from torch import Tensor, nn


class Optimiser:
    """Muon reaches a given loss in far fewer steps, which is what training on a CPU lacks."""

    def __init__(self, network: nn.Module, weight_decay: float, muon: bool) -> None:
        weights = dict(network.named_parameters())
        self._kernels = [
            weight
            for weight in weights.values()
            if muon and weight.ndim == 4 and min(weight.shape[:2]) >= 16
        ]
        taken = {id(kernel) for kernel in self._kernels}
        rest = [weight for weight in weights.values() if id(weight) not in taken]
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, weight_decay=weight_decay, fused=True)
        ]
        self._matrices = [_as_matrix(kernel.detach()) for kernel in self._kernels]
        if self._matrices:
            self._parts.append(
                torch.optim.Muon(
                    self._matrices, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"
                )
            )

    def step(self, rate: float) -> None:
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad.contiguous(memory_format=torch.channels_last))
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = rate
            part.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}.{index}.{name}": value
            for number, part in enumerate(self._parts)
            for index, values in part.state_dict()["state"].items()
            for name, value in values.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states = [part.state_dict() for part in self._parts]
        for key, value in tensors.items():
            number, index, name = key.split(".")
            states[int(number)]["state"].setdefault(int(index), {})[name] = value
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)
            # Files hold tensors in plain order, and fused AdamW reads them as its weights lie.
            for weight, values in part.state.items():
                for name, value in values.items():
                    if value.ndim:
                        values[name] = torch.empty_like(weight).copy_(value)


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view of a channels-last kernel, so that updating the matrix updates the kernel."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
