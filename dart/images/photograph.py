"""One photograph, decoded no more often and no larger than its crops need."""

import numpy as np

from dart.errors import UngradableError
from dart.images.crop import OVERSAMPLING, crop
from dart.images.decode import as_rgb, decode, jpeg_reduction
from dart.images.retina import Retina, find_retina


class Photograph:
    """A crop depends on the contents and its own size alone, not on other crops taken."""

    def __init__(self, contents: bytes | np.ndarray) -> None:
        self._data = contents if isinstance(contents, bytes) else b""
        self._pixels = {} if isinstance(contents, bytes) else {1: as_rgb(contents)}
        self._retinas: dict[int, Retina | None] = {}

    def pixels(self, reduction: int = 1) -> np.ndarray:
        if reduction not in self._pixels:
            self._pixels[reduction] = decode(self._data, reduction)
        return self._pixels[reduction]

    def retina(self, size: int) -> Retina:
        """The circle that `crop(size)` cuts out."""
        reduction = jpeg_reduction(self._data, size * OVERSAMPLING)
        if reduction not in self._retinas:
            self._retinas[reduction] = find_retina(self.pixels(reduction))
        retina = self._retinas[reduction]
        if retina is None:
            raise UngradableError("no retina found: the frame is blank or too small")
        return retina

    def crop(self, size: int) -> np.ndarray:
        retina, wanted = self.retina(size), size * OVERSAMPLING
        reduction = jpeg_reduction(self._data, wanted)
        # A wide border can leave too few pixels on the retina itself.
        while reduction > 1 and retina.box(self.pixels(reduction).shape[1])[2] < 0.85 * wanted:
            reduction //= 2
        return crop(self.pixels(reduction), retina, size)
