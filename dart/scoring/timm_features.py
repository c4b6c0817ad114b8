"""Frozen features of a timm model: the CNN baselines of Coronado et al. (2021)."""

from hashlib import sha256
from typing import Any

import cv2
import numpy as np
import pyarrow as pa

from dart.errors import InputError, require_train_extra
from dart.images.crops import Crops
from dart.measure.masks import visible
from dart.models.runtime import Runtime
from dart.scoring.estimators import Estimator, Outputs, timm_column

MAX_FLAT_LENGTH = 2**19
_MEDIAN = 15


class TimmFeatures(Estimator):
    size = 512

    def __init__(self, request: str) -> None:
        """`request` is a timm model's name, with ':flat' to keep the feature map unpooled."""
        require_train_extra("--add timm")
        from dart.models.networks import serialise
        from dart.models.timm_network import TimmNetwork

        name = request.removesuffix(":flat")
        self._network = TimmNetwork(name, self.size, flat=name != request).eval()
        length = self._network.length()
        if length > MAX_FLAT_LENGTH:
            raise InputError(
                f"timm:{request} gives {length:,} values an image, over the limit of "
                f"{MAX_FLAT_LENGTH:,}: drop ':flat' to pool them"
            )
        self.name = timm_column(request)
        self.hash = sha256(serialise(self._network.state_dict())).hexdigest()
        self.columns = {self.name: pa.list_(pa.float32(), length)}

    def open(self, device: str) -> Runtime:
        from dart.models.torch_runtime import TorchRuntime

        runtime = TorchRuntime(self._network, device)
        return lambda crops: runtime(np.stack([_texture(crop) for crop in crops]))

    def values(self, cut: Crops, outputs: Outputs) -> dict[str, Any]:
        return {self.name: outputs["features"]}


def _texture(crop: np.ndarray) -> np.ndarray:
    """The green channel less its median-filtered background, stretched around 128.

    The paper says only that a median filter normalises texture. Alone it would erase vessels.
    """
    green = np.ascontiguousarray(crop[..., 1])
    shown = visible(crop)
    detail = (green.astype(np.float32) - cv2.medianBlur(green, _MEDIAN)) * shown
    reach = max(1.0, np.quantile(np.abs(detail[shown]), 0.995)) if shown.any() else 1.0
    return np.clip(128.5 + detail * (127 / reach), 0, 255).astype(np.uint8)
