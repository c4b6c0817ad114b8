"""The published DART approach: Pillow, a bilinear resize to 224, and eager float32 ResNet18."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

from dart.models.paper_network import PaperNetwork
from dart.resources import cores, in_threads

BATCH = 32


class Published:
    """Decoding and the network each use every core. Speed does not depend on the weights."""

    def __init__(self) -> None:
        torch.set_num_threads(cores())
        self._network = PaperNetwork(targets=1, backbone="resnet18.a1_in1k").eval()

    def files(self, paths: list[Path]) -> None:
        for start in range(0, len(paths), BATCH):
            self.crops(np.stack(in_threads(load, paths[start : start + BATCH])))

    def crops(self, crops: np.ndarray) -> None:
        with torch.inference_mode():
            for batch in torch.from_numpy(crops).split(BATCH):
                self._network(batch)


def load(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        rgb = image if image.mode == "RGB" else image.convert("RGB")
        return np.asarray(rgb.resize((224, 224), Image.Resampling.BILINEAR))
