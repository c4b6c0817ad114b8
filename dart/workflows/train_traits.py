"""`dart train traits`: photographs and their numbers to a trait model."""

import logging
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np

from dart.errors import InputError, require_train_extra
from dart.models import folder, trait_shapes
from dart.scoring.estimators import IDENTIFIERS, OUTCOME, Estimator
from dart.scoring.inputs import key, list_images
from dart.scoring.output import recorded_provenance
from dart.scoring.parts import Parts
from dart.settings.models import TrainTraits
from dart.storage import files
from dart.storage.tables import Table, read_table
from dart.training import crop_cache
from dart.training.labels import Labels, join
from dart.training.trait_evaluation import agreements, estimate
from dart.training.trait_samples import TraitSamples
from dart.workflows import training_run
from dart.workflows.execution import fill

log = logging.getLogger(__name__)
_FEWEST_IMAGES = 8
_CACHED_AT_ONCE = 512


def run(settings: TrainTraits) -> str:
    require_train_extra("training")
    table = read_table(files.absolute(settings.labels), "path")
    labels = join(list_images(settings.images), table, settings.target)
    if taken := set(labels.names) & {*IDENTIFIERS, *OUTCOME}:
        raise InputError(f"{min(taken)!r} cannot be a target: score tables use that name")
    teacher = _teacher(settings, table)
    teacher_hash = teacher.hash if teacher else _measured_by(table)
    labelled = sha256(labels.values.tobytes() + repr(labels.participants).encode()).hexdigest()
    data = [[key(file) for file in labels.files], labelled, teacher_hash]
    checkpoint = training_run.claim(settings, data)

    crops, usable = _cached(crop_cache.Crops(), labels, np.ones(len(labels.files), bool), settings)
    part, good = np.where(usable, labels.splits, ""), labels.good(settings.good_share)
    used = good & (part == "train")
    targets = _scales(labels, used)
    card = folder.Card(
        kind="traits",
        architecture=settings.recipe,
        arguments={"targets": len(targets)},
        input_size=trait_shapes.SIZE,
        targets=targets,
        teacher=teacher_hash,
        training_data={"images": _counts(part, used), "credit": settings.credit},
        settings=training_run.recorded(settings),
    )
    arrays = {"crop": crops[used], "traits": card.in_sds(labels.values[used]).astype("float32")}
    if teacher:
        arrays["maps"], _ = _cached(crop_cache.TeacherMaps(teacher), labels, used, settings)
    model = _train(card, arrays, checkpoint, settings)

    figures = {}
    for name in "validation", "test":
        rows = part == name
        estimates, truth, best = estimate(model, crops[rows]), labels.values[rows], good[rows]
        figures[name] = agreements(labels.names, estimates, truth)
        figures[f"{name}_good"] = agreements(labels.names, estimates[best], truth[best])
    folder.save(
        files.absolute(settings.out), replace(model, card=replace(model.card, metrics=figures))
    )
    lines = [
        f"{name}: Pearson r {one['pearson']:.3f} on {one['images']:,} images of test participants"
        for name, one in figures["test"].items()
    ]
    return "\n".join([*lines, f"Trait model: {settings.out}"])


def _measured_by(table: Table) -> str | None:
    weights = recorded_provenance(table.metadata).get("weights", [])
    return next((entry["hash"] for entry in weights if entry["model"] == "vessels"), None)


def _teacher(settings: TrainTraits, table: Table) -> folder.Model | None:
    """The fast recipe also learns the segmenter's maps, which must go with the labels."""
    if settings.recipe != "fast":
        return None
    teacher = folder.load_kind("vessels", settings.model)
    if _measured_by(table) not in (None, teacher.hash):
        raise InputError(f"another vessel model measured {table.path}: name it with --model")
    return teacher


def _cached(
    estimator: Estimator, labels: Labels, rows: np.ndarray, settings: TrainTraits
) -> tuple[np.ndarray, np.ndarray]:
    sources = [labels.files[row] for row in np.flatnonzero(rows)]
    parts = Parts(files.join(training_run.work_folder(settings), "cache"), [estimator])
    (column,) = estimator.columns
    log.info("Caching the %s of %s images.", column, f"{len(sources):,}")
    fill(parts, sources, [estimator], settings)
    return crop_cache.unpack(parts.gather(sources, _CACHED_AT_ONCE), column, len(sources))


def _scales(labels: Labels, used: np.ndarray) -> dict[str, dict[str, float]]:
    scales = {}
    for name, column in zip(labels.names, labels.values[used].T, strict=True):
        known = column[np.isfinite(column)]
        if len(known) < _FEWEST_IMAGES:
            raise InputError(
                f"{name} has {len(known)} usable training images, and needs {_FEWEST_IMAGES}"
            )
        if not np.ptp(known):
            raise InputError(f"{name} has the same value in every training image")
        scales[name] = {"mean": float(known.mean()), "sd": float(known.std())}
    return scales


def _counts(part: np.ndarray, used: np.ndarray) -> dict[str, int]:
    counts = {name: int((part == name).sum()) for name in ("train", "validation", "test")}
    return counts | {"trained_on": int(used.sum())}


def _train(
    card: folder.Card, arrays: dict[str, np.ndarray], checkpoint: str, settings: TrainTraits
) -> folder.Model:
    import torch

    from dart.models import networks
    from dart.training.checkpoint import Checkpoint
    from dart.training.loop import Plan
    from dart.training.recipes import RECIPES

    recipe, count = RECIPES[settings.recipe], len(arrays["crop"])
    start: dict[str, Any] = {}
    if settings.recipe == "paper":
        card = replace(card, arguments=card.arguments | {"backbone": settings.backbone})
        start = {"pretrained": True}
    torch.manual_seed(settings.seed)
    network = networks.build(replace(card, arguments=card.arguments | start))
    batch_size = settings.batch_size or min(recipe.batch_size, count - count % settings.workers)
    plan = Plan(
        recipe.objective(network),
        TraitSamples(arrays, recipe.augment, settings.seed),
        -(-(settings.epochs or recipe.epochs) * count // batch_size),
        batch_size,
        recipe.rate,
        recipe.weight_decay,
        recipe.muon,
        Checkpoint(checkpoint),
        settings.compile,
        settings.threads,
    )
    training_run.train(plan, settings)
    return networks.pack(card, network)
