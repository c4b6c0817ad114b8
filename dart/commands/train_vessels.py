"""`dart train vessels`: expert labels to the measuring models."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from dart.distributed.training import train
from dart.errors import InputError, require_train_extra
from dart.models import folder
from dart.models.folder import Kind
from dart.resources import in_threads
from dart.scoring.inputs import list_images
from dart.scoring.segmenter import Segmenter
from dart.settings.models import TrainVessels
from dart.storage import files
from dart.storage.local import File
from dart.training import run_folder
from dart.training.grades import Grades, read_grades
from dart.training.vessels.annotations import Annotation, read_annotations
from dart.training.vessels.finishing import calibrate, fit_quality
from dart.training.vessels.quality import check_enough

if TYPE_CHECKING:
    from dart.training.vessels.recipes import Recipe

_PEAK_RATE, _CONTINUING_RATE = 3e-3, 1e-3
# A segmenter that is mixed with its start keeps more of its Dice, and most of its steadier widths.
_TRAINED_SHARE = 0.6
_UNLABELLED, _UNLABELLED_SHARE = "unlabelled", 0.35


def run(settings: TrainVessels) -> str:
    require_train_extra("training")
    from dart.models import networks
    from dart.training.vessels.recipes import RECIPES

    annotations = read_annotations(settings.data, settings.names)
    weights = _source_weights(settings, annotations)
    annotations = [one for one in annotations if weights[one.source]]
    grades = read_grades(settings.grades) if settings.grades else None
    if grades:
        check_enough(grades, str(settings.grades))
    used = {
        kind: [one for one in annotations if one.split == "train" and one.has(*recipe.labels)]
        for kind, recipe in RECIPES.items()
    }
    kinds = [kind for kind in RECIPES if (kind in settings.only if settings.only else used[kind])]
    if lacking := [kind for kind in kinds or ["vessels"] if not used[kind]]:
        raise InputError(f"{settings.data} has no training images with labels for {lacking[0]}")
    if settings.unlabelled:
        used["vessels"] += _unlabelled(settings, annotations)
        share = sum(weights.values()) * _UNLABELLED_SHARE / (1 - _UNLABELLED_SHARE)
        weights.setdefault(_UNLABELLED, share)
    starts = {kind: run_folder.start_of(kind, settings) for kind in kinds}
    # The others learn to work on the vessels of the segmenter that they will be used with.
    has_own = files.exists(files.join(files.absolute(settings.out), folder.CARD))
    segmenter = folder.load_kind(
        "vessels", settings.out if has_own and "vessels" not in kinds else None
    )
    with ExitStack() as stack:
        runs = {
            kind: stack.enter_context(
                _claimed(kind, RECIPES[kind], used[kind], starts[kind], settings)
            )
            for kind in kinds
        }
        for kind, work in runs.items():
            card = _card(kind, RECIPES[kind], used[kind], segmenter, settings)
            if start := starts[kind]:
                card = replace(card, started_from=start.hash)
            samples = _samples(card, RECIPES[kind], used[kind], weights, segmenter, settings)
            network = _train(card, RECIPES[kind], samples, start, work.checkpoint, settings)
            if kind == "vessels":
                if start:
                    networks.blend(network, start, _TRAINED_SHARE)
                held = [one for one in annotations if one.split == "validation" and one.has("mask")]
                work.save(segmenter := _finish(card, network, held, weights, grades))
            else:
                work.save(networks.pack(card, network))
    return f"Models of {', '.join(kinds)}: {settings.out}"


def _unlabelled(settings: TrainVessels, annotations: list[Annotation]) -> list[Annotation]:
    """Without those that the manifest lists, which may be its test images."""
    listed = {one.path for one in annotations}
    found = cast(list[File], list_images(str(settings.unlabelled)).sources)
    paths = [file.path for file in found if file.path not in listed]
    return [Annotation(path, _UNLABELLED, path, "train", {}, {}) for path in paths]


def _claimed(
    kind: Kind,
    recipe: Recipe,
    used: list[Annotation],
    start: folder.Model | None,
    settings: TrainVessels,
) -> Any:
    def contents(one: Annotation) -> list[str]:
        pictures = [one.pictures[name] for name in (*recipe.labels, "cup") if name in one.pictures]
        points = [str(one.points[name]) for name in recipe.labels if name in one.points]
        return [*map(files.digest, [one.path, *pictures]), *points]

    return run_folder.claimed(
        settings, list(map(contents, used)), start, below="" if kind == "vessels" else kind
    )


def _card(
    kind: Kind,
    recipe: Recipe,
    used: list[Annotation],
    segmenter: folder.Model,
    settings: TrainVessels,
) -> folder.Card:
    card = folder.Card(
        kind=kind,
        architecture=recipe.architecture,
        arguments=recipe.arguments,
        input_size=recipe.size or settings.size,
        training_data={
            "images": dict(Counter(one.source for one in used)),
            "credit": settings.credit,
        },
        settings=run_folder.recorded(settings),
    )
    if kind == "vessels":
        return card
    normalisation = "none: the network takes uint8 RGB and vessel probability, channels last"
    return replace(card, teacher=segmenter.hash, normalisation=normalisation, outputs=["maps"])


def _source_weights(settings: TrainVessels, annotations: list[Annotation]) -> dict[str, float]:
    """Every source is drawn equally often, whatever its size, unless the settings say so."""
    weights = dict.fromkeys((item.source for item in annotations), 1.0)
    for entry in settings.weight:
        source, _, number = entry.lower().rpartition("=")
        if source not in weights or not number.replace(".", "", 1).isdecimal():
            raise InputError(f"weight: {entry!r} is not SOURCE=N for one of {', '.join(weights)}")
        weights[source] = float(number)
    return weights


def _samples(
    card: folder.Card,
    recipe: Recipe,
    used: list[Annotation],
    weights: dict[str, float],
    segmenter: folder.Model,
    settings: TrainVessels,
) -> Any:
    from dart.training.vessels.samples import Samples

    example = partial(recipe.example, size=card.input_size)
    if card.teacher:
        example = partial(example, segmenter=Segmenter(segmenter))
    counts = card.training_data["images"]
    chances = np.array([weights[one.source] / counts[one.source] for one in used])
    examples = in_threads(example, used, threads=settings.threads)
    return Samples(examples, chances / chances.sum(), recipe.view, settings.seed)


def _train(
    card: folder.Card,
    recipe: Recipe,
    samples: Any,
    start: folder.Model | None,
    checkpoint: str,
    settings: TrainVessels,
) -> Any:
    import torch

    from dart.models import networks
    from dart.training.checkpoint import Checkpoint
    from dart.training.loop import Plan, warm_hold_decay

    torch.manual_seed(settings.seed)
    plan = Plan(
        recipe.objective(networks.build(card, start)),
        samples,
        settings.steps,
        settings.batch_size,
        rate=partial(warm_hold_decay, _CONTINUING_RATE if start else _PEAK_RATE),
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
