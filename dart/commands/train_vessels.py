"""`dart train vessels`: expert masks to a vessel model."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dart.distributed.training import train
from dart.errors import InputError, require_train_extra
from dart.images.crop import crop
from dart.models import folder
from dart.resources import in_threads
from dart.scoring.segmenter import Segmenter
from dart.settings.models import TrainVessels
from dart.storage import files
from dart.training import run_folder
from dart.training.vessels.annotations import Annotation, read_annotations
from dart.training.vessels.finishing import calibrate, fit_quality
from dart.training.vessels.quality import Grades, read_grades
from dart.training.vessels.samples import HEADROOM, VesselSamples

_WIDTHS = [16, 32, 64, 96]
_PEAK_RATE = 3e-3


def run(settings: TrainVessels) -> str:
    require_train_extra("training")
    annotations = read_annotations(settings.data, settings.names)
    weights = _source_weights(settings, annotations)
    used = [item for item in annotations if item.split == "train" and weights[item.source]]
    if not used:
        raise InputError(f"{settings.data} has no training images")
    grades = read_grades(settings.grades) if settings.grades else None
    contents = [(files.digest(item.path), files.digest(item.mask)) for item in used]
    counts = Counter(item.source for item in used)
    card = folder.Card(
        kind="vessels",
        architecture="vessels",
        arguments={"widths": _WIDTHS},
        input_size=settings.size,
        training_data={"images": dict(counts), "credit": settings.credit},
        settings=run_folder.recorded(settings),
    )
    chances = np.array([weights[item.source] / counts[item.source] for item in used])
    validation = [one for one in annotations if one.split == "validation" and weights[one.source]]
    with run_folder.claimed(settings, contents) as work:
        samples = VesselSamples(_crops(used, settings.size), chances / chances.sum(), settings.seed)
        network = _train(card, samples, work.checkpoint, settings)
        work.save(_finish(card, network, validation, weights, grades))
    return f"Vessel model: {settings.out}"


def _source_weights(settings: TrainVessels, annotations: list[Annotation]) -> dict[str, float]:
    """Every source is drawn equally often, whatever its size, unless the settings say so."""
    weights = dict.fromkeys((item.source for item in annotations), 1.0)
    for entry in settings.weight:
        source, _, number = entry.lower().rpartition("=")
        if source not in weights or not number.replace(".", "", 1).isdecimal():
            raise InputError(f"weight: {entry!r} is not SOURCE=N for one of {', '.join(weights)}")
        weights[source] = float(number)
    return weights


def _crops(annotations: list[Annotation], size: int) -> np.ndarray:
    side = round(size * HEADROOM)
    crops = np.empty((len(annotations), side, side, 4), np.uint8)

    def fill(target: np.ndarray, annotation: Annotation) -> None:
        photograph, mask = annotation.read(size)
        layers = np.dstack([photograph.pixels(), mask * np.uint8(255)])
        target[:] = crop(layers, photograph.retina(size), side)

    in_threads(fill, crops, annotations)
    return crops


def _train(
    card: folder.Card, samples: VesselSamples, checkpoint: str, settings: TrainVessels
) -> Any:
    import torch

    from dart.models import networks
    from dart.training.checkpoint import Checkpoint
    from dart.training.loop import Plan, warm_hold_decay
    from dart.training.vessels.objective import VesselObjective

    torch.manual_seed(settings.seed)
    plan = Plan(
        VesselObjective(networks.build(card)),
        samples,
        settings.steps,
        settings.batch_size,
        rate=partial(warm_hold_decay, _PEAK_RATE),
        weight_decay=0.05,
        muon=True,
        checkpoint=Checkpoint(checkpoint),
        compile=settings.compile,
        threads=settings.threads,
    )
    train(plan, settings)
    return plan.objective.network


def _finish(
    card: folder.Card,
    network: Any,
    validation: list[Annotation],
    weights: dict[str, float],
    grades: Grades | None,
) -> folder.Model:
    from dart.models.networks import pack

    model, figures = pack(card, network), {}
    if validation:
        threshold, figures["validation_dice"] = calibrate(Segmenter(model), validation, weights)
        network.move_threshold(threshold)
        model = pack(card, network)
    coefficients = None
    if grades:
        coefficients, figures["elvd"] = fit_quality(Segmenter(model), grades)
    return replace(model, card=replace(model.card, elvd=coefficients, metrics=figures))
