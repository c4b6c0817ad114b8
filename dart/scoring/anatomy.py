"""The measuring models in turn, from crops to maps, and from those to an `Anatomy`."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from dart.errors import InputError
from dart.images.crop import Box, box_around, resize, uncrop, window
from dart.images.photograph import Photograph
from dart.images.retina import Circle
from dart.measure import elvd, masks
from dart.measure.anatomy import Anatomy
from dart.measure.embedding import pool
from dart.measure.landmarks import peak
from dart.metrics import logistic
from dart.models import folder
from dart.models.folder import Model
from dart.models.runtime import Runtime, open_runtime

Outputs = dict[str, np.ndarray]
Models = Mapping[str, Model]
# The disc is outlined twice: in a window for any disc, and then in one that fits it.
_FIRST_WINDOW, _WINDOW_IN_DISCS = 0.42, 2.2
_DISC_SIZES = 0.04, 0.35  # in retinal diameters; anything else is no disc
_FOVEA_DISTANCES = 1.3, 5  # in disc diameters
_FEWEST_VESSELS = 0.02  # of the crop
_PEAK = 4  # pixels about a landmark's highest one


def measuring_models(given: Sequence[Model]) -> dict[str, Model]:
    """The segmenter and those that follow it. Shipped ones fill the gaps."""
    chosen: dict[str, Model] = {}
    for kind in ("vessels", *folder.ANATOMY):
        own = [model for model in given if model.card.kind == kind]
        if len(own) > 1:
            raise InputError(f"give one model of {kind} at most")
        chosen[kind] = own[0] if own else folder.load_kind(kind)
    return chosen


def open_anatomy(models: Models, device: str, maps: bool, embedding: bool) -> Runtime:
    """Only the graph runs a network that this release cannot build, so that stays on the CPU."""
    if device != "cpu":
        from dart.models.networks import can_build

        if all(can_build(model.card) for model in models.values()):
            from dart.scoring.device_anatomy import DeviceAnatomy

            return DeviceAnatomy(models, device, maps, embedding)
    return AnatomyRuntime(models, maps, embedding)


class AnatomyRuntime:
    """Gives `vessels`, `shown` and `colours` as its `maps`, and an `embedding`, if asked.

    With the models that follow the segmenter, it adds `arteries`, `places`, `disc` and `box`.
    """

    def __init__(
        self, models: Models, maps: bool = True, embedding: bool = False, codes: bool = False
    ) -> None:
        self._run = {kind: self._open(model) for kind, model in models.items()}
        self.sizes = {kind: model.card.input_size for kind, model in models.items()}
        self._wanted = {"maps": maps, "embedding": embedding, "codes": codes}

    def __call__(self, crops: np.ndarray) -> Outputs:
        outputs, views = self._segment(crops)
        if "arteries" not in self.sizes:
            return outputs
        halves, size = self._resized(views, "arteries"), crops.shape[1]
        heat = self._maps("landmarks", self._resized(halves, "landmarks"))
        places = np.array([[peak(one, _PEAK) for one in own] for own in heat])
        windows = [
            (place, _FIRST_WINDOW) for place in np.nan_to_num(places[:, 0], nan=0.5).tolist()
        ]
        for _ in range(2):
            # No window is enlarged, so that a GPU cuts it just as a CPU does.
            least = self.sizes["disc"] / size
            boxes = [box_around(centre, max(side, least), size) for centre, side in windows]
            discs = self._maps("disc", self._windows(views, boxes))
            windows = [
                _fitting(disc[0], box, size) or before
                for disc, box, before in zip(discs, boxes, windows, strict=True)
            ]
        return outputs | {
            "arteries": self._maps("arteries", halves)[:, 0],
            "places": places,
            "disc": discs,
            "box": np.array(boxes),
        }

    def _open(self, model: Model) -> Any:
        return open_runtime(model, "cpu")

    def _segment(self, crops: np.ndarray) -> tuple[Outputs, Any]:
        """Also what the other models see: each crop with its vessels."""
        found, outputs = self._run["vessels"](crops), {}
        shown = np.stack(list(map(masks.visible, crops)))
        if self._wanted["embedding"]:
            vessels = masks.vessel_mask(found["logits"], shown)
            outputs["embedding"] = np.stack(list(map(pool, found["codes"], vessels, strict=True)))
        if self._wanted["codes"]:
            outputs["codes"] = found["codes"]
        if not self._wanted["maps"]:
            return outputs, None
        vessels = masks.probability(found["logits"], shown)
        outputs |= {"vessels": vessels, "shown": shown, "colours": crops[elvd.SAMPLED]}
        return outputs, list(map(masks.with_vessels, crops, vessels, strict=True))

    def _resized(self, views: Any, kind: str) -> Any:
        return [resize(view, self.sizes[kind], self.sizes[kind]) for view in views]

    def _windows(self, views: Any, boxes: list[Box]) -> Any:
        cut = (window(view, *box, box[2]) for view, box in zip(views, boxes, strict=True))
        return self._resized(cut, "disc")

    def _maps(self, kind: str, views: Any) -> np.ndarray:
        return self._run[kind](np.stack(views))["maps"]

    def of_photograph(self, photograph: Photograph) -> Anatomy:
        """In the photograph's own frame."""
        size = self.sizes["vessels"]
        found = self.of_crop(photograph.crop(size))
        return in_frame(found, photograph.retina(size), photograph.shape(size))

    def of_crop(self, crop: np.ndarray) -> Anatomy:
        return assemble({name: values[0] for name, values in self(crop[None]).items()})


def unpacked(outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
    """One crop's vessel probability and visible pixels. A GPU sends a byte and a bit for each."""
    vessels, shown = outputs["vessels"], outputs["shown"]
    if vessels.dtype != np.uint8:
        return vessels, shown
    return vessels * np.float32(1 / 255), np.unpackbits(shown, axis=1).view(bool)


def assemble(outputs: Outputs) -> Anatomy:
    """One crop's anatomy, in the crop's frame."""
    (vessels, shown), (disc_place, fovea_place) = unpacked(outputs), outputs["places"]
    size = len(vessels)
    disc = cup = fovea = None
    left, top, side = box = tuple(outputs["box"].tolist())
    outline = None if np.isnan(disc_place) else _fitting(outputs["disc"][0], box, size)
    if outline:
        whole, inner = (logistic(resize(one, side, side)) for one in outputs["disc"])
        whole *= _largest(whole > 0.1)
        disc, cup = (
            window(one, -left, -top, size, size) * shown
            for one in (whole, np.minimum(whole, inner))
        )
    if outline:
        distance = abs(fovea_place - outline[0]) / outline[1] * _WINDOW_IN_DISCS
        is_plausible = _FOVEA_DISTANCES[0] < distance < _FOVEA_DISTANCES[1]
    else:  # in fog, any dark spot would pass for it
        is_plausible = not np.isnan(fovea_place) and vessels.mean() > _FEWEST_VESSELS
    if is_plausible:
        fovea = fovea_place.real * size - 0.5, fovea_place.imag * size - 0.5
    anatomy = Anatomy(vessels, disc=disc, cup=cup, fovea=fovea, retina=shown, diameter=size)
    anatomy.split_vessels(cv2.resize(outputs["arteries"].astype(np.float32), (size, size)))
    return anatomy


def in_frame(found: Anatomy, circle: Circle, shape: tuple[int, int]) -> Anatomy:
    def back(square: np.ndarray | None) -> np.ndarray:
        if square is None:
            return np.zeros(shape, np.float32)
        return uncrop(square, circle, *shape).clip(0, 1)

    vessels, fovea = back(found.vessels), None
    arteries = np.minimum(back(found.arteries), vessels)
    veins = np.minimum(back(found.veins), np.nextafter(vessels - arteries, 0))
    if found.fovea:
        place = circle.to_pixel((complex(*found.fovea) + 0.5 + 0.5j) / found.diameter, shape[1])
        fovea = float(place.real), float(place.imag)
    retina, diameter = back(found.retina.astype(np.float32)) > 0.5, circle.box(shape[1])[2]
    anatomy = Anatomy(
        vessels, arteries, veins, back(found.disc), back(found.cup), fovea, retina, diameter
    )
    anatomy.crop = found
    return anatomy


def _fitting(logits: np.ndarray, box: Box, size: int) -> tuple[complex, float] | None:
    """The centre and side of the window that suits the disc outlined in another."""
    found, (left, top, side) = cv2.moments(_largest(logits > 0).view(np.uint8)), box
    scale = side / len(logits) / size
    diameter = 2 * np.sqrt(found["m00"] / np.pi) * scale
    if not _DISC_SIZES[0] < diameter < _DISC_SIZES[1]:
        return None
    centre = (complex(found["m10"], found["m01"]) / found["m00"] + 0.5 + 0.5j) * scale
    return centre + complex(left, top) / size, _WINDOW_IN_DISCS * diameter


def _largest(mask: np.ndarray) -> np.ndarray:
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return labels == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else mask
