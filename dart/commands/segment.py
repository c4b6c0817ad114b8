"""`dart.segment`: one photograph to vessel probabilities."""

import os
from functools import cache
from typing import Any

import numpy as np

from dart.images.photograph import Photograph
from dart.models.folder import load_kind
from dart.scoring.segmenter import Segmenter
from dart.storage import files


def segment(image: Any, model: str | os.PathLike[str] | None = None) -> np.ndarray:
    """The probability of vessel at each pixel of a photograph: a path, URI or RGB array.

    `model` is a vessel model folder to use in place of the shipped one. An image that cannot
    be decoded, or that shows no retina, raises ValueError.
    """
    is_path = isinstance(image, str | os.PathLike)
    photograph = Photograph(files.read(files.absolute(os.fspath(image))) if is_path else image)
    segmenter = Segmenter(load_kind("vessels", os.fspath(model))) if model else _shipped()
    return segmenter(photograph).at_full_size(photograph.pixels().shape)


@cache
def _shipped() -> Segmenter:
    return Segmenter(load_kind("vessels"))
