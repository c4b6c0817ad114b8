"""Segmentations saved as pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

from dart.images.crop import uncrop
from dart.images.cutting import Cut
from dart.storage import files


@dataclass(frozen=True)
class MaskFolder:
    """Mirrors the folders below `root`. A mask's name is its photograph's, with .png added."""

    folder: str
    root: str

    def path_for(self, photograph: str) -> str:
        below = photograph.removeprefix(self.root.rstrip("/") + "/").removeprefix("s3://")
        return files.join(self.folder, below.lstrip("/") + ".png")

    def save(self, cut: Cut, probability: np.ndarray) -> str:
        """White on black, in the photograph's own frame."""
        mask = uncrop(probability, cut.circles[len(probability)], *cut.shape) > 0.5
        _, data = cv2.imencode(".png", mask.view(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])
        files.write(path := self.path_for(cut.path), data.tobytes())
        return files.printable(path)
