"""Building blocks that the vessel and trait networks share."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

_CELL = 8


def convolution(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    """Convolution and batch norm. An even kernel with stride 2 keeps the grids centred."""
    padding = (kernel - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    )


def activated(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    return convolution(inputs, outputs, kernel, stride, groups).append(nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(activated(width, width), convolution(width, width))

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.body(features) + features, inplace=True)


class Merge(nn.Module):
    """Add coarse features to those of twice their resolution."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.project = convolution(coarse, fine, kernel=1)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return fine + functional.interpolate(self.project(coarse), scale_factor=2.0)


def to_float(images: Tensor) -> Tensor:
    """uint8 RGB images, as decoders give them, to float images with channels first.

    float16 holds a pixel and its local mean closely enough. bfloat16 does not.
    """
    kind = images.device.type
    is_half = torch.is_autocast_enabled(kind) and torch.get_autocast_dtype(kind) == torch.float16
    precision = torch.float16 if is_half else torch.float32
    return images.permute(0, 3, 1, 2).to(precision, memory_format=torch.contiguous_format)


def brightness(images: Tensor) -> Tensor:
    """The channels' sum. ONNX Runtime reduces an axis of three slowly."""
    red, green, blue = images.split(1, 1)
    return red + green + blue


def local_contrast(images: Tensor, lit: Tensor, cap: float | None = None) -> tuple[Tensor, Tensor]:
    """Detail relative to the local contrast, which removes exposure, tint and uneven light.

    Statistics are taken over `lit` pixels alone, so the black surround neither casts an edge
    nor dilutes the contrast beside it, and detail beyond `cap` grey levels counts as `cap`.
    They come second, on a grid of 8 pixels: the local colour and the log of the contrast.
    """
    with torch.autocast(images.device.type, enabled=False):
        cover = _shrink(lit)
        mean = _around(_shrink(images * lit), 2) / (_around(cover, 2) + 1e-4)
        detail = images - _enlarge(mean, images.dtype)
        sizes = detail.abs().clamp(max=cap) if cap else detail.abs()
        spread = _shrink(brightness(sizes) * lit) / 3
        contrast = _around(spread, 7) / (_around(cover, 7) + 1e-4) + 0.5
        statistics = torch.cat([mean / 64, contrast.log()], 1) * cover
        detail = (detail * (_enlarge(0.5 / contrast, images.dtype) * lit)).clamp(-4, 4)
    return detail.contiguous(memory_format=torch.channels_last), statistics


def band(size: int, reach: float, device: torch.device) -> Tensor:
    """`band @ square @ band` sums a box around each cell, which counts wholly within `reach`."""
    places = torch.arange(size, dtype=torch.float32, device=device)
    return (reach + 1 - (places - places[:, None]).abs()).clamp(0, 1)


# These three are matrix products because ONNX Runtime pools and resizes five times slower.
def _shrink(values: Tensor) -> Tensor:
    count, channels, size, _ = values.shape
    rows = values.reshape(-1, _CELL, size).mean(1, dtype=torch.float32)
    gather = torch.eye(size // _CELL, device=values.device).repeat_interleave(_CELL, 0) / _CELL
    return (rows @ gather).view(count, channels, size // _CELL, -1)


def _around(values: Tensor, reach: int) -> Tensor:
    window = band(values.shape[-1], reach, values.device) / (2 * reach + 1)
    return window @ values @ window


def _enlarge(values: Tensor, precision: torch.dtype) -> Tensor:
    cells = torch.arange(values.shape[-1], dtype=torch.float32, device=values.device)
    pixels = torch.arange(len(cells) * _CELL, dtype=torch.float32, device=values.device)
    places = ((pixels + 0.5) / _CELL - 0.5).clamp(0, len(cells) - 1)
    bilinear = (1 - (places[:, None] - cells).abs()).clamp(min=0)
    return (bilinear @ values).to(precision) @ bilinear.T.to(precision)


def fold_batch_norms(network: nn.Module) -> nn.Module:
    """Merge each batch norm into the convolution before it, in place. For inference only."""
    for block in network.eval().modules():
        layers = list(block) if isinstance(block, nn.Sequential) else []
        for place, (first, second) in enumerate(pairwise(layers)):
            if isinstance(first, nn.Conv2d) and type(second) is nn.BatchNorm2d:
                block[place], block[place + 1] = fuse_conv_bn_eval(first, second), nn.Identity()  # type: ignore[operator]
    return network
