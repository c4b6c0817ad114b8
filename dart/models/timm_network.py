"""Pretrained timm models."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from dart.errors import InputError


def backbone(name: str, pretrained: bool, **options: Any) -> Any:
    """The model without its classifier. Missing weights are an error, never random ones."""
    if not name.startswith(("hf-hub:", "local-dir:")) and not timm.is_model(name):
        raise InputError(f"timm has no model {name!r}")
    try:
        return timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    except Exception as error:  # the hub's client has errors of many unrelated kinds
        raise InputError(
            f"cannot get pretrained weights for {name} ({type(error).__name__}): check the name, "
            "and that huggingface.co can be reached or HF_HOME holds a copy"
        ) from error


class TimmNetwork(nn.Module):
    """Features of one-channel uint8 images, shown to the model as three equal channels."""

    def __init__(self, name: str, size: int, flat: bool) -> None:
        super().__init__()
        self.body, self.flat, self.size = backbone(name, pretrained=True), flat, size
        config = self.body.pretrained_cfg
        self.native = config["input_size"][1:] if config.get("fixed_input_size") else None
        # The paper's range is -1 to 1 for Inception-v3, and -128 to 128 for a VGG19 that takes
        # pixel values less their mean. timm's VGG19 takes those divided by their SD.
        spread = [0.5] * 3 if name.startswith("inception_v3") else config["std"]
        self.spread = nn.Buffer(255 * torch.tensor(spread).view(1, -1, 1, 1))

    def length(self) -> int:
        with torch.no_grad():
            return self(torch.zeros(1, self.size, self.size))["features"].shape[1]

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        inputs = (images[:, None].float() - 128) / self.spread
        if self.native:
            inputs = nn.functional.interpolate(inputs, self.native, mode="bilinear", antialias=True)
        features = self.body.forward_features(inputs.contiguous(memory_format=torch.channels_last))
        if self.flat:
            return {"features": features.flatten(1)}
        if features.ndim == 4 and features.shape[1] == self.body.num_features:
            # Not the model's own head: VGG's holds two dense layers that the paper drops.
            return {"features": features.mean((2, 3))}
        return {"features": self.body.forward_head(features, pre_logits=True)}
