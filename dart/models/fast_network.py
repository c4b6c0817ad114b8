"""The `fast` trait model."""

import torch
from torch import Tensor, nn

from dart.models.layers import (
    Merge,
    Residual,
    activated,
    band,
    convolution,
    local_contrast,
    to_float,
)
from dart.models.trait_shapes import GRID, MAPS
from dart.vessels.fractal import RADII


class FastNetwork(nn.Module):
    """Draws coarse vessel maps, takes sandbox moments of them, and regresses from those.

    The maps give thousands of training signals per photograph where a trait gives one, and
    the moments spare the network from having to discover the sandbox method.
    """

    def __init__(self, targets: int, widths: tuple[int, ...] = (16, 32, 48)) -> None:
        super().__init__()
        fine, middle, coarse = widths
        self.stem = nn.Sequential(
            activated(3, fine, 4, 2), activated(fine, middle, 4, 2), activated(middle, middle)
        )
        self.shrink = activated(middle, coarse, 2, 2)
        self.lighting = convolution(4, coarse, 1)
        self.context = Residual(coarse)
        self.merge = Merge(coarse, middle)
        self.refine = activated(middle, middle)
        self.maps = nn.Conv2d(middle, MAPS, 1)
        nn.init.constant_(self.maps.bias, -2.0)  # type: ignore[arg-type]
        summaries = 3 * len(RADII) + MAPS + middle + coarse
        self.standardise = nn.BatchNorm1d(summaries)
        self.direct = nn.Linear(summaries, targets)
        self.correction = nn.Sequential(
            nn.Linear(summaries, 128), nn.ReLU(), nn.Linear(128, targets)
        )

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """Traits in SDs from their means, and the maps' logits."""
        detail, statistics = local_contrast(to_float(images), cap=8)
        middle = self.stem(detail)
        coarse = self.context(self.shrink(middle) + self.lighting(statistics))
        middle = self.refine(self.merge(coarse, middle))
        logits = self.maps(middle).float()
        # Traits differ between people in the third digit, which half precision would lose.
        with torch.autocast(images.device.type, enabled=False):
            maps = logits.sigmoid()
            pooled = [features.float().mean((2, 3)) for features in (middle, coarse)]
            summary = torch.cat([_moments(maps[:, :1]), maps.mean((2, 3)).sqrt(), *pooled], 1)
            summary = self.standardise(summary)
            return {"traits": self.direct(summary) + self.correction(summary), "maps": logits}


def _moments(density: Tensor) -> Tensor:
    """The sandbox method's log masses for q = 0, 1 and 2, at each of its radii."""
    boxes = torch.stack(
        [band(GRID, radius * GRID - 0.5, density.device) for radius in RADII.tolist()]
    )
    # A centre line through a box gives it at least this mass, however unsure the map is.
    least = torch.tensor((RADII * GRID).tolist(), device=density.device).view(-1, 1, 1) * 0.25
    mass = (boxes @ density @ boxes + least).flatten(2)
    weights = density.flatten(1) + 1e-6
    weights = (weights / weights.sum(1, keepdim=True))[..., None]
    means = [-(mass.reciprocal() @ weights).log(), mass.log() @ weights, (mass @ weights).log()]
    return torch.cat(means, 1)[..., 0]
