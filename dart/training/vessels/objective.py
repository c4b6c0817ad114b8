"""What the segmenter is trained to do."""

from torch import Tensor
from torch.nn import functional

from dart.training.loop import Objective


class VesselObjective(Objective):
    """The segmentation, and the same again from the patch codes alone."""

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        mask = batch["mask"] / 255
        outputs = self.network(batch["image"])
        return {
            "vessel": _overlap_loss(outputs["logits"], mask),
            "patch": _overlap_loss(self.network.redraw(outputs["codes"]), mask),
        }


def _overlap_loss(logits: Tensor, mask: Tensor) -> Tensor:
    """Cross-entropy and a Dice loss, both least where a pixel's share of vessel is right."""
    logits = logits.float()
    found = logits.sigmoid()
    dice = (found - mask).square().sum() / (found.square().sum() + mask.square().sum() + 1)
    return functional.binary_cross_entropy_with_logits(logits, mask) + 0.5 * dice
