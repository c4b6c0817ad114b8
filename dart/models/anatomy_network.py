"""The small U-Net that tells arteries from veins, finds the landmarks, or outlines the disc."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from dart.models.layers import Merge, Residual, activated, brightness, local_contrast, to_float


class AnatomyNetwork(nn.Module):
    """Takes RGB with the segmenter's vessel probability as a fourth channel.

    Colours enter as logarithms less their mean, which no exposure or white balance changes.
    A network that sees a `whole` picture, and not patches of one, also gets its overall shading.
    """

    def __init__(self, maps: int, widths: list[int], whole: bool, channels: int = 4) -> None:
        super().__init__()
        self.whole = whole
        inputs = channels + 4 if whole else channels
        self.stem = nn.Sequential(
            activated(inputs, widths[0], 4, 2), activated(widths[0], widths[0])
        )
        self.down = nn.ModuleList(
            nn.Sequential(activated(fine, coarse, 2, 2), Residual(coarse))
            for fine, coarse in pairwise(widths)
        )
        self.merge = nn.ModuleList(Merge(coarse, fine) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(activated(width, width) for width in widths[:-1])
        self.head = nn.Sequential(nn.Conv2d(widths[0], 4 * maps, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        colours, vessels = to_float(images).split(3, 1)
        lit, logs = brightness(colours).clamp(max=1), (colours + 4).log()
        inputs = [local_contrast(64 * logs, lit)[0], vessels / 128]
        if self.whole:
            mean = (logs * lit).mean((2, 3), True) / (lit.mean((2, 3), True) + 1e-4)
            inputs += [2 * (logs - mean) * lit, lit]
        levels = [self.stem(torch.cat(inputs, 1).contiguous(memory_format=torch.channels_last))]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels[-1]
        for level in reversed(range(len(self.up))):
            features = self.up[level](self.merge[level](features, levels[level]))
        return {"maps": self.head(features)}
