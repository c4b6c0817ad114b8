"""The trait model of Engelmann et al. (2022)."""

import torch
from torch import Tensor, nn

from dart.models.layers import to_float
from dart.models.timm_network import backbone as timm_backbone

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_SD = (0.229, 0.224, 0.225)


class PaperNetwork(nn.Module):
    """A ResNet18, average pooling, and hidden layers of 128 and 32."""

    def __init__(self, targets: int, backbone: str, pretrained: bool = False) -> None:
        super().__init__()
        self.body = timm_backbone(backbone, pretrained)
        self.head = nn.Sequential(
            *(nn.Linear(self.body.head_hidden_size, 128), nn.LayerNorm(128), nn.GELU()),
            *(nn.Linear(128, 32), nn.LayerNorm(32), nn.GELU()),
            nn.Linear(32, targets),
        )
        self.mean = nn.Buffer(255 * torch.tensor(IMAGENET_MEAN).view(3, 1, 1))
        self.sd = nn.Buffer(255 * torch.tensor(IMAGENET_SD).view(3, 1, 1))

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return {"traits": self.head(self.body((to_float(images) - self.mean) / self.sd)).float()}
