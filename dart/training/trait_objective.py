"""What a trait model is trained to do."""

import torch
from torch import Tensor
from torch.nn import functional

from dart.training.loop import Objective

_MAP_WEIGHT = 40.0
_OTHER_TRAITS = 0.25  # beside the first target, which is fd unless the user says otherwise


class PaperObjective(Objective):
    """Mean squared error on standardised targets."""

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        errors = _errors(self.network(batch["crop"])["traits"], batch["traits"])
        return {"trait": errors.square().mean()}


class FastObjective(Objective):
    """The traits, with outliers tempered, and the teacher's vessel maps."""

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        outputs = self.network(batch["crop"])
        errors = _errors(outputs["traits"], batch["traits"])
        losses = functional.huber_loss(errors, torch.zeros_like(errors), reduction="none").mean(0)
        maps = batch["maps"].permute(0, 3, 1, 2) / 255
        return {
            "trait": losses[0] + _OTHER_TRAITS * losses[1:].sum(),
            "map": _MAP_WEIGHT * functional.binary_cross_entropy_with_logits(outputs["maps"], maps),
        }


def _errors(estimates: Tensor, targets: Tensor) -> Tensor:
    """A missing target counts as met."""
    return (estimates - targets.nan_to_num()) * targets.isfinite()
