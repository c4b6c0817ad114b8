"""`dart.anatomy` and `dart.segment`: one photograph to maps of its own size."""

import os
from typing import Any

import numpy as np

from dart.images.photograph import Photograph
from dart.measure.anatomy import Anatomy
from dart.models.folder import load_all, load_kind
from dart.scoring.anatomy import AnatomyRuntime, measuring_models
from dart.scoring.segmenter import Segmenter
from dart.storage import files


def anatomy(image: Any, model: str | os.PathLike[str] | None = None) -> Anatomy:
    """The vessels, arteries, veins, disc, cup and fovea of a path, URI or RGB array.

    `model` is a folder from `dart train vessels`, whose models replace the shipped ones. An
    image that cannot be decoded, or that shows no retina, raises ValueError.
    """
    models = measuring_models(load_all(os.fspath(model)) if model else [])
    return AnatomyRuntime(models).of_photograph(_photograph(image))


def segment(image: Any, model: str | os.PathLike[str] | None = None) -> np.ndarray:
    """The probability of vessel at each pixel: `dart.anatomy(image).vessels`, but faster."""
    photograph = _photograph(image)
    segmenter = Segmenter(load_kind("vessels", os.fspath(model) if model else None))
    return segmenter(photograph).at_full_size(photograph.pixels().shape)


def _photograph(image: Any) -> Photograph:
    is_path = isinstance(image, str | os.PathLike)
    return Photograph(files.read(files.absolute(os.fspath(image))) if is_path else image)
