"""The published DART approach: Pillow, a bilinear resize to 224, and eager float32 ResNet18."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

from dart.models.paper_network import PaperNetwork
from dart.resources import cores, in_threads


class Published:
    """Decoding and the network each use every core. Speed does not depend on the weights."""

    def __init__(self, device: str = "cpu", batch: int = 32) -> None:
        self._device, self._batch = device, batch
        torch.set_num_threads(cores())
        self._network = PaperNetwork(targets=1, backbone="resnet18.a1_in1k").eval().to(device)

    def files(self, paths: list[Path]) -> None:
        for start in range(0, len(paths), self._batch):
            self.crops(np.stack(in_threads(load, paths[start : start + self._batch])))

    def crops(self, crops: np.ndarray) -> None:
        with torch.inference_mode():
            for batch in torch.from_numpy(crops).split(self._batch):
                self._network(batch.to(self._device))["traits"].cpu()


def load(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        rgb = image if image.mode == "RGB" else image.convert("RGB")
        return np.asarray(rgb.resize((224, 224), Image.Resampling.BILINEAR))
