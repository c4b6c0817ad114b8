"""What a trait model is trained to do."""

import torch
from torch import Tensor
from torch.nn import functional

from dart.training.loop import Objective

_OTHER_TRAITS = 0.25  # beside the first target, which is fd unless the user says otherwise
_WEIGHTS = {"trait": 1.0, "map": 40.0, "sd": 0.05, "verdict": 0.3}


class PaperObjective(Objective):
    """Mean squared error on standardised targets."""

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        errors = _errors(self.network(batch["crop"])["traits"], batch["traits"])
        return {"trait": errors.square().mean()}


class FastObjective(Objective):
    """The traits with outliers tempered, the size of the error, the teacher's maps, the verdicts.

    Pictures without traits, poor photographs among them, teach only the verdicts.
    """

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        outputs = self.network(batch["crop"])
        errors = _errors(outputs["traits"], batch["traits"])
        known = batch["traits"].isfinite()
        traits = functional.huber_loss(errors, torch.zeros_like(errors), reduction="none").mean(0)
        maps = _cross_entropy(outputs["maps"], batch["maps"].permute(0, 3, 1, 2) / 255)
        # Laplace's likelihood, since errors have long tails. Calibration later sets the scale.
        surprise = errors[:, 0].detach().abs() / outputs["sd"] + outputs["sd"].log()
        losses = {
            "trait": traits[0] + _OTHER_TRAITS * traits[1:].sum(),
            "map": (maps.mean((1, 2, 3)) * known.any(1)).mean(),
            "sd": (surprise * known[:, 0]).mean(),
        }
        if "verdicts" in outputs:
            losses["verdict"] = _cross_entropy(outputs["verdicts"], batch["verdicts"]).sum(1).mean()
        return {name: _WEIGHTS[name] * loss for name, loss in losses.items()}


def _errors(estimates: Tensor, targets: Tensor) -> Tensor:
    """A missing target counts as met."""
    return (estimates - targets.nan_to_num()) * targets.isfinite()


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
