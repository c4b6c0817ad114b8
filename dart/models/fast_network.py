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
from dart.models.trait_shapes import CAUSES, MAPS, SIZE

_GRID = SIZE // 4  # of the finest features, each of which draws 2 x 2 cells of the maps
_GROUP = 16  # channels that the costly layers on the way up mix, which saves a tenth of the time
_TREES = 3  # the whole main tree, its arteries and its veins
_MOMENTS = _TREES * (3 * len(RADII) + MAPS)


class FastNetwork(nn.Module):
    """A small U-Net draws coarse maps of the main tree, whose sandbox moments give the traits.

    The maps give thousands of training signals per photograph where a trait gives one, and
    the moments spare the network from having to discover the sandbox method.
    """

    def __init__(
        self,
        targets: int,
        mapped: Sequence[int] = (),
        judges: bool = False,
        widths: tuple[int, ...] = (16, 32, 48, 64, 96),
    ) -> None:
        """`mapped` are the targets that the maps define. A freer head learns those by heart.

        A network that `judges` also gives quality, gradability, the landmarks and the side.
        """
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
            activated(width, width, groups=width // _GROUP)
            if level < 2
            else activated(width, width, 1)
            for level, width in enumerate(levels[:-1])
        )
        self.maps = nn.Conv2d(levels[0], 4 * MAPS, 1)
        nn.init.constant_(self.maps.get_parameter("bias"), -2.5)
        self.arteries = nn.Conv2d(levels[0], 1, 1)
        self.sandbox, self.coarse_sandbox = _Sandbox(_GRID), _Sandbox(_GRID // 2)
        summaries = _MOMENTS + sum(levels)
        self.standardise = nn.BatchNorm1d(summaries)
        self.direct = nn.Linear(summaries, targets)
        self.correction = _perceptron(summaries, targets)
        self.is_mapped = nn.Buffer(
            torch.tensor([n in mapped for n in range(targets)]), persistent=False
        )
        self.mapped_direct = nn.Linear(summaries, targets)
        self.mapped_correction = _perceptron(_MOMENTS, targets)
        self.doubt = _perceptron(summaries, 1)
        self.calibration = nn.Buffer(torch.tensor([1.0, 0.0]))  # slope and offset of log SD
        self.judge = _Judge(levels) if judges else None

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """Traits and the first one's expected error, in SDs. Training also gets the maps."""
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
        # The judge sees the features before they have been turned into vessels.
        seen = _pooled(levels) if self.judge else None
        features = levels[-1] + self.overview(functional.adaptive_avg_pool2d(levels[-1], 1))
        for level in reversed(range(len(self.up))):
            features = levels[level] = self.up[level](self.merge[level](features, levels[level]))
        logits, arteries = self.maps(features).float(), self.arteries(features).float()
        # Traits differ between people in the third digit, which half precision would lose.
        with torch.autocast(images.device.type, enabled=False):
            outputs = self._traits(logits, arteries, _pooled(levels))
        if self.judge:
            outputs |= self.judge(seen, levels, statistics)
        if self.training:
            outputs |= {"maps": functional.pixel_shuffle(logits, 2), "arteries": arteries}
        return outputs

    @torch.no_grad()
    def stretch(self, slopes: Tensor, offsets: Tensor) -> None:
        """From now on, give each trait times its slope, plus its offset."""
        heads = (self.direct, self.correction), (self.mapped_direct, self.mapped_correction)
        for direct, correction in heads:
            for layer in direct, correction[-1]:
                layer.get_parameter("weight").mul_(slopes[:, None])
                layer.get_parameter("bias").mul_(slopes)
            direct.get_parameter("bias").add_(offsets)

    def _traits(self, logits: Tensor, arteries: Tensor, pooled: Tensor) -> dict[str, Tensor]:
        maps = logits.sigmoid().contiguous().view(-1, MAPS, 4, _GRID, _GRID).mean(2)
        of_arteries = maps * arteries.sigmoid()
        kinds = functional.avg_pool2d(torch.cat([of_arteries, maps - of_arteries], 1), 2)
        kinds = kinds.reshape(-1, MAPS, _GRID // 2, _GRID // 2)
        whole, each = self.sandbox(maps), self.coarse_sandbox(kinds)
        summary = self.standardise(torch.cat([whole, each.view(len(maps), -1), pooled], 1))
        log_sd = self.calibration[0] * self.doubt(summary)[:, 0] + self.calibration[1]
        moments, rest = summary[:, :_MOMENTS], summary[:, _MOMENTS:].detach()
        mapped = self.mapped_direct(torch.cat([moments, rest], 1)) + self.mapped_correction(moments)
        free = self.direct(summary) + self.correction(summary)
        return {
            "traits": torch.where(self.is_mapped, mapped, free),
            "sd": log_sd.clamp(-6, 3).exp(),
        }


class _Judge(nn.Module):
    """The verdicts, disc and fovea (in training as heat maps), and the log odds of a left eye."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.verdicts = nn.Sequential(
            nn.BatchNorm1d(sum(widths) + 32), _perceptron(sum(widths) + 32, 2 + len(CAUSES))
        )
        self.coarse = activated(widths[2], 32)
        self.merge = Merge(32, 32)
        self.fine = convolution(widths[1] + 4, 32, 1)
        self.landmarks = nn.Sequential(nn.ReLU(), activated(32, 32), nn.Conv2d(32, 3, 1))

    def forward(self, seen: Tensor, levels: list[Tensor], statistics: Tensor) -> dict[str, Tensor]:
        coarse = self.coarse(levels[2])
        fine = self.fine(torch.cat([levels[1], statistics.to(levels[1].dtype)], 1))
        heat, side = self.landmarks(self.merge(coarse, fine)).float().split(2, 1)
        at_disc = heat[:, 0].flatten(1).softmax(1).detach()
        return {
            "verdicts": self.verdicts(torch.cat([seen, _pooled([coarse])], 1)).float(),
            "landmarks": heat if self.training else _places(heat),
            "side": (at_disc * side.flatten(1)).sum(1),
        }


def _places(heat: Tensor) -> Tensor:
    """x and y in crop widths, as the mean about each map's peak. NaN if out of view is likelier."""
    chances = functional.pad(heat.flatten(2), (0, 1)).softmax(2)
    inside, size = chances[..., :-1].view_as(heat), heat.shape[-1]
    smooth = functional.avg_pool2d(inside, 3, 1, 1)
    near = inside * functional.max_pool2d((smooth == smooth.amax((2, 3), True)).float(), 5, 1, 2)
    cells = (torch.arange(size, device=heat.device) + 0.5) / size
    sums = torch.stack([(near.sum(axis) * cells).sum(2) for axis in (2, 3)], 2)
    return torch.where(chances[..., -1:] < 0.5, sums / near.sum((2, 3))[..., None], torch.nan)


def _pooled(levels: list[Tensor]) -> Tensor:
    return torch.cat([level.mean((2, 3), dtype=torch.float32) for level in levels], 1)


def _perceptron(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, outputs))


class _Sandbox(nn.Module):
    """The sandbox method's log masses for q = 0, 1 and 2 at each radius, and the log densities."""

    def __init__(self, grid: int) -> None:
        super().__init__()
        self._scale = (_GRID / grid) ** 2  # masses count cells of the finest grid
        boxes = [band(grid, reach - 0.5, torch.device("cpu")) for reach in (RADII * grid).tolist()]
        self.boxes = nn.Buffer(torch.stack(boxes), persistent=False)
        # A centre line through a box gives it at least this mass, however unsure the map is.
        least = torch.tensor((RADII * _GRID).tolist()).view(-1, 1, 1) / 8
        self.least = nn.Buffer(least, persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        lines = maps[:, :1]
        mass = ((self._scale * self.boxes) @ lines @ self.boxes + self.least).flatten(2)
        weights = lines.flatten(2) + 1e-6
        weights = weights / weights.sum(2, keepdim=True)
        harmonic, geometric, plain = (
            (values * weights).sum(2) for values in (mass.reciprocal(), mass.log(), mass)
        )
        densities = (maps.mean((2, 3)) + 1e-3).log()
        return torch.cat([-harmonic.log(), geometric, plain.log(), densities], 1)
