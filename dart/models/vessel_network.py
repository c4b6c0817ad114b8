"""The vessel segmenter, with the patch layer behind the vasculature embedding."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from dart.models.layers import (
    Merge,
    Residual,
    activated,
    brightness,
    convolution,
    local_contrast,
    to_float,
)

PATCH = 32
CODE = 128


class VesselNetwork(nn.Module):
    """A residual U-Net that works at half the image's resolution and answers at the full one.

    Each 32-pixel patch of its features also passes through a dense layer of 128 numbers,
    from which `redraw` must recover the patch's vessels with nothing else to go on.
    """

    def __init__(self, widths: tuple[int, ...] = (16, 32, 64, 96)) -> None:
        super().__init__()
        self.stem = nn.Sequential(activated(3, widths[0], 4, 2), activated(widths[0], widths[0]))
        self.lighting = nn.Sequential(activated(4, 32, 1), convolution(32, widths[2], 1))
        self.shrink = nn.ModuleList(activated(a, b, 2, 2) for a, b in pairwise(widths))
        self.down = nn.ModuleList(Residual(width) for width in widths[1:])
        self.merge = nn.ModuleList(Merge(coarse, fine) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(
            Residual(width) if level < 2 else activated(width, width)
            for level, width in enumerate(widths[:-1])
        )
        self.head = nn.Sequential(nn.Conv2d(widths[0], 4, 3, padding=1), nn.PixelShuffle(2))
        # No activation follows: a dead unit would zero the product of two eyes' embeddings.
        self.patch_layer = nn.Sequential(
            nn.Conv2d(widths[1], CODE, PATCH // 4, PATCH // 4, bias=False),
            nn.BatchNorm2d(CODE, affine=False),
        )
        self.patch_decoder = nn.Sequential(
            activated(CODE, 32 * 64, kernel=1),
            nn.PixelShuffle(8),
        )
        self.patch_painter = nn.Sequential(
            activated(32, 32), nn.Conv2d(32, 16, 3, padding=1), nn.PixelShuffle(4)
        )

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        """Vessel logits per pixel, and 128 numbers per patch."""
        pixels = to_float(images)
        detail, statistics = local_contrast(pixels, brightness(pixels).clamp(max=1))
        levels = [self.stem(detail)]
        for level, (shrink, refine) in enumerate(zip(self.shrink, self.down, strict=True), 1):
            features = shrink(levels[-1])
            if level == 2:  # its grid is that of the statistics
                features = features + self.lighting(statistics)
            levels.append(refine(features))
        for level in reversed(range(len(self.up))):
            levels[level] = self.up[level](self.merge[level](levels[level + 1], levels[level]))
        # Detached, so that the embedding costs the segmentation nothing.
        return {"logits": self.head(levels[0])[:, 0], "codes": self.patch_layer(levels[1].detach())}

    def move_threshold(self, logit: float) -> None:
        """Make what was `logit` the point where a pixel starts to count as vessel."""
        for last in (self.head[0], self.patch_painter[1]):
            last.get_parameter("bias").data -= logit

    def redraw(self, codes: Tensor) -> Tensor:
        """Vessel logits from the codes alone. Patches are drawn one by one, as a batch."""
        count, _, rows, columns = codes.shape
        alone = codes.permute(0, 2, 3, 1).reshape(-1, CODE, 1, 1)
        patches = self.patch_painter(self.patch_decoder(alone))
        tiles = patches.reshape(count, rows, columns, PATCH * PATCH).permute(0, 3, 1, 2)
        return functional.pixel_shuffle(tiles, PATCH)[:, 0]
