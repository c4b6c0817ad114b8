"""Segmentations saved as pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

from dart.images.crop import uncrop
from dart.images.crops import Crops
from dart.storage import files

PICTURE = "__picture__"  # the column in which a mask travels from the model to its file


@dataclass(frozen=True)
class MaskFolder:
    """Mirrors the folders below `root`. A mask's name is its photograph's, with .png added."""

    folder: str
    root: str

    def path_for(self, photograph: str) -> str:
        below = photograph.removeprefix(self.root.rstrip("/") + "/").removeprefix("s3://")
        return files.join(self.folder, below.lstrip("/") + ".png")


def draw(cut: Crops, probability: np.ndarray) -> bytes:
    """White on black, in the photograph's own frame."""
    return encode(uncrop(probability, cut.circles[len(probability)], *cut.shape) > 0.5)


def encode(mask: np.ndarray) -> bytes:
    return cv2.imencode(".png", mask.view(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
