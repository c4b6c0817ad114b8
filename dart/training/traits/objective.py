"""What a trait model is trained to do."""

import torch
from torch import Tensor
from torch.nn import functional

from dart.models.trait_shapes import CAUSES, MAPS
from dart.training.landmarks import landmark_loss
from dart.training.loop import Objective

_OTHER_TRAITS = 1.0  # together, beside the first target, which is fd unless the user says otherwise
_WEIGHTS = {
    **{"trait": 3.0, "map": 80.0, "artery": 1.5, "pair": 2.0, "sd": 0.05},
    **{"quality": 2.0, "blind": 4.0, "verdict": 1.5, "landmark": 0.4, "side": 0.3},
}
_TEMPERED = 0.6  # SDs, beyond which an error is as likely to be the teacher's
_BLUR = 0.55  # of a landmark's target, in cells


class PaperObjective(Objective):
    """Mean squared error on standardised targets."""

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        errors = _errors(self.network(batch["crop"])["traits"], batch["traits"])
        return {"trait": errors.square().mean()}


class FastObjective(Objective):
    """The traits with outliers tempered, the size of the error, and the teacher's maps.

    Two pictures of one eye must agree on the first trait. Two that differ only in their vessels
    must agree on quality.
    """

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        outputs = self.network(batch["crop"])
        maps = batch["maps"].permute(0, 3, 1, 2) / 255 * batch["has_maps"].view(-1, 1, 1, 1)
        drawn = _cross_entropy(outputs["maps"], maps[:, :MAPS]).mean((1, 2, 3))
        vessels, arteries = functional.avg_pool2d(maps[:, 1:], 2).split(1, 1)
        kinds = vessels * functional.softplus(outputs["arteries"]) - arteries * outputs["arteries"]
        errors = _errors(outputs["traits"], batch["traits"])
        each = functional.huber_loss(errors, torch.zeros_like(errors), "none", _TEMPERED)
        others = _OTHER_TRAITS * each[:, 1:].sum(1) / max(6, each.shape[1] - 1)
        # Laplace's likelihood, since errors have long tails. Calibration later sets the scale.
        surprise = errors[:, 0].detach().abs() / outputs["sd"] + outputs["sd"].log()
        losses = {
            "trait": ((each[:, 0] + others) * batch["trust"]).mean(),
            "map": (drawn * batch["has_maps"]).mean(),
            "artery": kinds.sum() / (vessels.sum() + 1),
            "pair": (outputs["traits"][:, 0].diff().abs() * batch["same_traits"][1:]).mean(),
            "sd": (surprise * batch["trust"] * batch["traits"][:, 0].isfinite()).mean(),
        }
        if "verdicts" in outputs:
            losses |= _judging(outputs, batch)
        return {name: _WEIGHTS[name] * loss for name, loss in losses.items()}


def _judging(outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> dict[str, Tensor]:
    quality, gradable, causes = outputs["verdicts"].split([1, 1, len(CAUSES)], 1)
    scores = quality[:, 0].sigmoid()
    expected = scores[:-1].detach() * batch["kept"][1:] / batch["kept"][:-1].clamp(min=1e-3)
    cause = functional.cross_entropy(causes, batch["cause"], reduction="none")
    heat, places = outputs["landmarks"], batch["places"]
    located = landmark_loss(heat, places.nan_to_num() * heat.shape[-1] - 0.5, _BLUR)
    return {
        "quality": _where_known(quality[:, 0], batch["quality"]),
        "blind": ((scores[1:] - expected).abs() * batch["same_quality"][1:]).mean(),
        "verdict": _where_known(gradable[:, 0], batch["gradable"])
        + (cause * (batch["gradable"] == 0)).mean(),
        "landmark": (located * places[..., 0].isfinite()).sum(1).mean(),
        "side": _where_known(outputs["side"], (batch["side"] + 1) / 2),
    }


def _where_known(logits: Tensor, targets: Tensor) -> Tensor:
    return (_cross_entropy(logits, targets.nan_to_num()) * targets.isfinite()).mean()


def _errors(estimates: Tensor, targets: Tensor) -> Tensor:
    """A missing target counts as met."""
    return (estimates - targets.nan_to_num()) * targets.isfinite()


def _cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
