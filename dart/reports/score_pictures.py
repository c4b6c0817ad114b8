"""`dart score --report`: draw the chosen photographs, and make the page."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dart.images.crop import resize
from dart.images.decoder_pool import decode_safely
from dart.measure.masks import vessel_mask, visible
from dart.models import folder
from dart.models.runtime import open_runtime
from dart.reports import scores
from dart.resources import in_threads
from dart.scoring.estimators import Estimator, Vessels
from dart.storage.local import File

_SIDE = 384
_VESSEL_COLOUR = np.array([0, 255, 220])


def draw(table: pa.Table, sources: Sequence[File], estimators: Sequence[Estimator]) -> bytes:
    model = next(
        (one.model for one in estimators if isinstance(one, Vessels)), None
    ) or folder.load_kind("vessels")
    size, runtime = model.card.input_size, open_runtime(model, "cpu")

    def thumbnail(row: int) -> np.ndarray | None:
        crop = decode_safely(sources[row].path, [size]).crops.get(size)
        if crop is None:
            return None
        picture = resize(crop, _SIDE, _SIDE)
        if table["status"][row].as_py() != "ok":
            return picture
        mask = vessel_mask(runtime(crop[None])["logits"][0], visible(crop))
        share = 0.6 * resize(mask.astype(np.float32), _SIDE, _SIDE).clip(0, 1)[..., None]
        return (picture * (1 - share) + _VESSEL_COLOUR * share).astype(np.uint8)

    return scores.report(table, lambda rows: in_threads(thumbnail, rows))
