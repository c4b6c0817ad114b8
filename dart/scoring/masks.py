"""Segmentations saved as pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

from dart.images.crop import uncrop
from dart.images.crops import Crops
from dart.images.retina import Circle
from dart.measure.anatomy import Anatomy
from dart.measure.drawing import labels
from dart.storage import files

MASK, ANATOMY_MASK = "mask", "anatomy_mask"
PICTURES = "__mask__", "__anatomy__"  # the columns in which they travel to their files


@dataclass(frozen=True)
class MaskFolder:
    """Mirrors the folders below `root`. A mask's name is its photograph's, with an ending added."""

    folder: str
    root: str
    with_anatomy: bool = False

    @property
    def columns(self) -> list[str]:
        return [MASK, ANATOMY_MASK] if self.with_anatomy else [MASK]

    def paths_for(self, photograph: str) -> list[str]:
        below = photograph.removeprefix(self.root.rstrip("/") + "/").removeprefix("s3://")
        endings = (".png", ".anatomy.png")[: len(self.columns)]
        return [files.join(self.folder, below.lstrip("/") + ending) for ending in endings]


def draw(cut: Crops, probability: np.ndarray) -> bytes:
    """White on black, in the photograph's own frame."""
    return encode(uncrop(probability, cut.circles[len(probability)], *cut.shape) > 0.5)


def draw_anatomy(anatomy: Anatomy, circle: Circle, shape: tuple[int, int]) -> bytes:
    """In colours, in the photograph's own frame. Each channel is on or off, so none blend."""
    picture = cv2.threshold(uncrop(labels(anatomy), circle, *shape), 127, 255, cv2.THRESH_BINARY)[1]
    return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()


def encode(mask: np.ndarray) -> bytes:
    return cv2.imencode(".png", mask.view(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
