"""The `fast` trait model."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from dart.images.crop import disc
from dart.measure.fractal import RADII
from dart.models.layers import (
    Merge,
    Residual,
    activated,
    band,
    brightness,
    convolution,
    local_contrast,
    to_float,
)
from dart.models.trait_shapes import MAPS, SIZE, VERDICTS

_GRID = SIZE // 4  # of the finest features, each of which draws 2 x 2 cells of the maps
_MOMENTS = 3 * len(RADII) + MAPS
_CLEAR, _CLOUDED = 0.6, 0.35  # the clarity at which restoring begins, and at which it is whole


class FastNetwork(nn.Module):
    """A small U-Net draws coarse vessel maps, and the traits come from their sandbox moments.

    The maps give thousands of training signals per photograph where a trait gives one, and
    the moments spare the network from having to discover the sandbox method.

    The teacher finds fewer vessels in a clouded eye, and a network that matches it on good
    photographs must do the same. So a second head gives back what clouding took, and counts
    only as the picture's clarity falls below that of a good photograph.
    """

    def __init__(
        self,
        targets: int,
        mapped: Sequence[int] = (),
        judges: bool = False,
        widths: tuple[int, ...] = (16, 32, 48, 64, 96),
    ) -> None:
        """`mapped` are the targets that the maps define. A freer head learns those by heart."""
        super().__init__()
        first, *levels = widths
        self.aperture = nn.Buffer(torch.tensor(disc(SIZE)).float(), persistent=False)
        self.stem = nn.Sequential(
            activated(3, first, 4, 2),
            activated(first, levels[0], 4, 2),
            activated(levels[0], levels[0]),
        )
        self.lighting = convolution(4, levels[1], 1)
        self.shrink = nn.ModuleList(activated(a, b, 2, 2) for a, b in pairwise(levels))
        self.down = nn.ModuleList(Residual(width) for width in levels[1:])
        # Tells every place how blurred and noisy the whole is, and how dense its vessels.
        self.overview = nn.Conv2d(levels[-1], levels[-1], 1)
        self.merge = nn.ModuleList(Merge(coarse, fine) for fine, coarse in pairwise(levels))
        self.up = nn.ModuleList(
            activated(width, width, 3 if level < 2 else 1)
            for level, width in enumerate(levels[:-1])
        )
        self.maps = nn.Conv2d(levels[0], 4 * MAPS, 1)
        nn.init.constant_(self.maps.get_parameter("bias"), -2.5)
        self.sandbox = _Sandbox()
        summaries = _MOMENTS + sum(levels)
        self.standardise = nn.BatchNorm1d(summaries)
        self.direct = nn.Linear(summaries, targets)
        self.correction = _perceptron(summaries, targets)
        self.is_mapped = nn.Buffer(
            torch.tensor([n in mapped for n in range(targets)]), persistent=False
        )
        self.mapped_direct = nn.Linear(summaries, targets)
        self.mapped_correction = _perceptron(_MOMENTS, targets)
        self.restorer = _perceptron(summaries, targets)
        self.clarity = _perceptron(sum(levels), 1)
        self.doubt = _perceptron(summaries, 1)
        self.judge = _perceptron(sum(levels), len(VERDICTS)) if judges else None
        self.calibration = nn.Buffer(torch.tensor([1.0, 0.0]))  # slope and offset of log SD

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """Traits and the first one's expected error, in SDs. Training also gets their parts."""
        pixels = to_float(images)
        # Near-black pixels are obstructions, even under noise.
        lit = (brightness(pixels) / 16 - 0.5).clamp(0, 1) * self.aperture.to(pixels.dtype)
        detail, statistics = local_contrast(pixels, lit, cap=8)
        levels = [self.stem(detail)]
        for shrink, refine in zip(self.shrink, self.down, strict=True):
            features = shrink(levels[-1])
            levels.append(
                refine(features + self.lighting(statistics) if len(levels) == 1 else features)
            )
        features = levels[-1] + self.overview(functional.adaptive_avg_pool2d(levels[-1], 1))
        for level in reversed(range(len(self.up))):
            features = levels[level] = self.up[level](self.merge[level](features, levels[level]))
        logits = self.maps(features)
        # Traits differ between people in the third digit, which half precision would lose.
        with torch.autocast(images.device.type, enabled=False):
            logits = logits.float()
            outputs = self._heads(logits, levels)
        return outputs | {"maps": functional.pixel_shuffle(logits, 2)} if self.training else outputs

    def _heads(self, logits: Tensor, levels: list[Tensor]) -> dict[str, Tensor]:
        maps = logits.sigmoid().contiguous().view(-1, MAPS, 4, _GRID, _GRID).mean(2)
        pooled = torch.cat([level.mean((2, 3), dtype=torch.float32) for level in levels], 1)
        summary = torch.cat(
            [self.sandbox(maps[:, :1]), (maps.mean((2, 3)) + 1e-4).sqrt(), pooled], 1
        )
        summary = self.standardise(summary)
        log_sd = self.calibration[0] * self.doubt(summary)[:, 0] + self.calibration[1]
        moments, rest = summary[:, :_MOMENTS], summary[:, _MOMENTS:].detach()
        mapped = self.mapped_direct(torch.cat([moments, rest], 1)) + self.mapped_correction(moments)
        free = self.direct(summary) + self.correction(summary)
        apparent = torch.where(self.is_mapped, mapped, free)
        lost, clarity = self.restorer(summary.detach()), self.clarity(pooled)
        share = ((_CLEAR - clarity.sigmoid()) / (_CLEAR - _CLOUDED)).clamp(0, 1)
        outputs = {"traits": apparent + share * lost, "sd": log_sd.clamp(-6, 3).exp()}
        if self.training:
            restored = apparent.detach() + lost
            outputs |= {"apparent": apparent, "restored": restored, "clarity": clarity[:, 0]}
        return outputs | {"verdicts": self.judge(pooled)} if self.judge else outputs


def _perceptron(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, outputs))


class _Sandbox(nn.Module):
    """The sandbox method's log masses for q = 0, 1 and 2, at each of its radii."""

    def __init__(self) -> None:
        super().__init__()
        reaches = (RADII * _GRID).tolist()
        boxes = [band(_GRID, reach - 0.5, torch.device("cpu")) for reach in reaches]
        self.boxes = nn.Buffer(torch.stack(boxes), persistent=False)
        # A centre line through a box gives it at least this mass, however unsure the map is.
        self.least = nn.Buffer(torch.tensor(reaches).view(-1, 1, 1) / 8, persistent=False)

    def forward(self, density: Tensor) -> Tensor:
        mass = (self.boxes @ density @ self.boxes + self.least).flatten(2)
        weights = density.flatten(2) + 1e-6
        weights = weights / weights.sum(2, keepdim=True)
        harmonic, geometric, plain = (
            (values * weights).sum(2) for values in (mass.reciprocal(), mass.log(), mass)
        )
        return torch.cat([-harmonic.log(), geometric, plain.log()], 1)
