"""What a trait model is trained to do."""

import torch
from torch import Tensor
from torch.nn import functional

from dart.training.loop import Objective

_OTHER_TRAITS = 0.25  # beside the first target, which is fd unless the user says otherwise
_WEIGHTS = {"trait": 1.0, "map": 80.0, "restored": 0.3, "twin": 1.0, "sd": 0.05, "verdict": 0.3}


class PaperObjective(Objective):
    """Mean squared error on standardised targets."""

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        errors = _errors(self.network(batch["crop"])["traits"], batch["traits"])
        return {"trait": errors.square().mean()}


class FastObjective(Objective):
    """The traits with outliers tempered, the size of the error, the teacher's maps, the verdicts.

    Poor photographs and other pictures teach only the verdicts, clarity among them.
    """

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        outputs = self.network(batch["crop"])
        shown = batch["traits"].isfinite().any(1)
        maps = _cross_entropy(outputs["maps"], batch["maps"].permute(0, 3, 1, 2) / 255)
        errors = _errors(outputs["traits"], batch["restored"])[:, 0].detach()
        # Laplace's likelihood, since errors have long tails. Calibration later sets the scale.
        surprise = errors.abs() / outputs["sd"] + outputs["sd"].log()
        twin = torch.where(shown, batch["twin"], -1)
        are_twins = (twin[1:] == twin[:-1]) & (twin[1:] >= 0)
        losses = {
            "trait": _tempered(outputs["apparent"], batch["traits"]),
            "map": (maps.mean((1, 2, 3)) * shown).mean(),
            "restored": _tempered(outputs["restored"], batch["restored"]),
            "twin": (outputs["apparent"][:, 0].diff().abs() * are_twins).sum() / len(twin),
            "sd": (surprise * batch["restored"][:, 0].isfinite()).mean(),
            "verdict": _cross_entropy(outputs["clarity"], batch["clarity"]).mean(),
        }
        if "verdicts" in outputs:
            verdicts = _cross_entropy(outputs["verdicts"], batch["verdicts"])
            losses["verdict"] = losses["verdict"] + verdicts.sum(1).mean()
        return {name: _WEIGHTS[name] * loss for name, loss in losses.items()}


def _tempered(estimates: Tensor, targets: Tensor) -> Tensor:
    errors = _errors(estimates, targets)
    each = functional.huber_loss(errors, torch.zeros_like(errors), reduction="none").mean(0)
    return each[0] + _OTHER_TRAITS * each[1:].sum()


def _errors(estimates: Tensor, targets: Tensor) -> Tensor:
    """A missing target counts as met."""
    return (estimates - targets.nan_to_num()) * targets.isfinite()


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
