"""What trait training keeps of each photograph. The scoring stage makes it, once."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
import pyarrow as pa

from dart.images.crops import Crops
from dart.measure.fractal import skeleton
from dart.measure.masks import vessel_mask, visible
from dart.models.folder import Model
from dart.models.runtime import Runtime
from dart.models.trait_shapes import MAP_SIZE, MAPS, SIZE
from dart.scoring.estimators import Estimator, ModelEstimator, Outputs

_SHAPES = {"crop": (SIZE, SIZE, 3), "maps": (MAP_SIZE, MAP_SIZE, MAPS)}


class Pictures(Estimator):
    name, hash, size, is_slow = "crop", str(SIZE), SIZE, False

    def __init__(self) -> None:
        self.columns = {"crop": pa.binary()}

    def open(self, device: str) -> Runtime:
        return lambda crops: {}

    def values(self, cut: Crops, outputs: Outputs) -> dict[str, Any]:
        return {"crop": cut.crops[SIZE].tobytes()}


class TeacherMaps(ModelEstimator):
    """The segmenter's centre lines and vessels, as densities on a coarse grid."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.columns = {"maps": pa.binary()}

    def values(self, cut: Crops, outputs: Outputs) -> dict[str, Any]:
        mask = vessel_mask(outputs["logits"], visible(cut.crops[self.size]))
        # One centre line straight through a cell makes it half full.
        layers = np.dstack([skeleton(mask) * np.float32(self.size / MAP_SIZE / 2), mask])
        coarse = cv2.resize(layers, (MAP_SIZE, MAP_SIZE), interpolation=cv2.INTER_AREA)
        return {"maps": np.rint(255 * coarse.clip(0, 1)).astype(np.uint8).tobytes()}


def unpack(tables: Iterable[pa.Table], name: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A cached column as one array, and which of its rows show a retina."""
    values, usable = np.zeros((count, *_SHAPES[name]), np.uint8), np.zeros(count, bool)
    for row, data in enumerate(data for table in tables for data in table[name].to_pylist()):
        if data:
            values[row], usable[row] = np.frombuffer(data, np.uint8).reshape(_SHAPES[name]), True
    return values, usable
