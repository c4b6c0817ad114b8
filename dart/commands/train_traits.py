"""`dart train traits`: photographs and their numbers to a trait model."""

from dataclasses import replace
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import numpy as np

from dart.distributed.scoring import fill
from dart.distributed.training import train
from dart.errors import InputError, require_train_extra
from dart.models import folder, trait_shapes
from dart.scoring.anatomy import Models, measuring_models
from dart.scoring.estimators import IDENTIFIERS, OUTCOME
from dart.scoring.inputs import key, list_images
from dart.settings.models import TrainTraits
from dart.storage import formats
from dart.tables.table import Table
from dart.tables.withdrawals import Withdrawn
from dart.training import run_folder
from dart.training.traits.evaluation import (
    Estimates,
    agreements,
    calibration,
    estimate,
    straightening,
)
from dart.training.traits.labels import join, read_labels

if TYPE_CHECKING:
    from dart.training.traits.data import TraitData

_MOST_CALIBRATING, _MOST_JUDGED = 1000, 10_000


def run(settings: TrainTraits) -> str:
    require_train_extra("training")
    from dart.training.traits.data import TraitData, other_pictures, qualities

    table, withdrawn = read_labels(settings.labels, settings.target), Withdrawn(settings.exclude)
    listing = list_images(settings.images, settings.names)
    labels = join(listing, table, settings.target, withdrawn, settings.others is not None)
    if taken := set(labels.names) & {*IDENTIFIERS, *OUTCOME}:
        raise InputError(f"{min(taken)!r} cannot be a target: score tables use that name")
    teachers, others = _teachers(settings, table), other_pictures(labels, settings)
    teacher_hash = teachers["vessels"].hash if teachers else _measured_by(table)
    quality, start = qualities(labels, settings), run_folder.start_of("traits", settings)
    good = labels.good(settings.good_share, by_elvd=teachers is None)
    numbers = np.column_stack([labels.values, quality, good])
    labelled = sha256(numbers.tobytes() + repr(labels.people).encode()).hexdigest()
    design = _design(settings, labels.names)
    inputs = [[key(file) for file in (*labels.files, *others)], labelled, teacher_hash, design]
    with run_folder.claimed(settings, inputs, start, bool(withdrawn)) as work:
        data = TraitData(labels, quality, teachers, settings, fill)
        card = folder.Card(
            kind="traits",
            input_size=trait_shapes.SIZE,
            targets=data.scales(),
            teacher=teacher_hash,
            started_from=start.hash if start else None,
            training_data={"images": data.counts(), "credit": settings.credit},
            settings=run_folder.recorded(settings),
            **design,
        )
        network = _train(card, data.samples(card, others), start, work.checkpoint, settings)
        model = _finish(card, network, data, settings.least_r2)
        work.save(model)
    lines = [
        f"{name}: Pearson r {one['pearson']:.3f} on {one['images']:,} images of test participants"
        for name, one in model.card.metrics["test"].items()
        if one["images"]
    ]
    if model.card.withheld:
        lines.append(f"Learnt too poorly to be columns: {', '.join(model.card.withheld)}")
    return "\n".join([*lines, *withdrawn.summary(), f"Trait model: {settings.out}"])


def _design(settings: TrainTraits, names: list[str]) -> dict[str, Any]:
    if settings.recipe == "paper":
        arguments = {"targets": len(names), "backbone": settings.backbone}
        return {"architecture": "paper", "arguments": arguments}
    judges = settings.others is not None
    mapped = [place for place, name in enumerate(names) if name in trait_shapes.MAPPED]
    return {
        "architecture": "fast5",
        "arguments": {"targets": len(names), "mapped": mapped, "judges": judges},
        "outputs": ["traits", "sd", *(["verdicts", "landmarks", "side"] if judges else [])],
    }


def _measured_by(table: Table) -> str | None:
    weights = formats.in_metadata(table.metadata).get("weights", [])
    return next((entry["hash"] for entry in weights if entry["model"] == "vessels"), None)


def _teachers(settings: TrainTraits, table: Table) -> Models | None:
    """The fast recipe also learns the measuring models' maps, which must go with the labels."""
    if settings.recipe != "fast":
        return None
    given = folder.load_all(settings.model) if settings.model else []
    if any(model.card.kind == "traits" for model in given):
        raise InputError(f"{settings.model} holds a traits model, where vessels is needed")
    teachers = measuring_models(given)
    if _measured_by(table) not in (None, teachers["vessels"].hash):
        raise InputError(
            f"another vessel model measured {table.path}: score again, or name it with --model"
        )
    return teachers


def _train(
    card: folder.Card,
    samples: Any,
    start: folder.Model | None,
    checkpoint: str,
    settings: TrainTraits,
) -> Any:
    import torch

    from dart.models import networks
    from dart.training.checkpoint import Checkpoint
    from dart.training.loop import Plan
    from dart.training.traits.recipes import RECIPES

    recipe, count = RECIPES[settings.recipe], len(samples)
    more = {"pretrained": True} if settings.recipe == "paper" and not start else {}
    torch.manual_seed(settings.seed)
    network = networks.build(replace(card, arguments=card.arguments | more), start)
    batch_size = settings.batch_size or min(recipe.batch_size, count - count % settings.workers)
    plan = Plan(
        recipe.objective(network),
        samples,
        -(-(settings.epochs or recipe.epochs) * count // batch_size),
        batch_size,
        recipe.rate,
        recipe.weight_decay,
        recipe.muon,
        Checkpoint(checkpoint),
        settings.compile,
        settings.threads,
        recipe.settling,
    )
    train(plan, settings)
    return network


def _finish(
    card: folder.Card, network: Any, data: TraitData, least_r2: float | None
) -> folder.Model:
    """Calibrate on the validation participants, and note the accuracy."""
    from dart.models.networks import pack

    model, values = pack(card, network), data.labels.values
    if "sd" in card.outputs:
        rows = np.flatnonzero(data.good & (data.part == "validation"))[:_MOST_CALIBRATING]
        _calibrate(network, card, estimate(model, data.crops(rows)), values[rows])
        model = pack(card, network)
    figures, names = {}, data.labels.names
    for name in "validation", "test":
        rows = np.flatnonzero(data.part == name)[:_MOST_JUDGED]
        estimates, best = estimate(model, data.crops(rows), (0,)).traits[0], data.good[rows]
        figures[name] = agreements(names, estimates, values[rows])
        figures[f"{name}_good"] = agreements(names, estimates[best], values[rows][best])
    fits = figures["validation_good"]
    withheld = [name for name in names[1:] if least_r2 and not fits[name]["r2"] >= least_r2]
    return replace(model, card=replace(model.card, metrics=figures, withheld=withheld))


def _calibrate(network: Any, card: folder.Card, found: Estimates, labels: np.ndarray) -> None:
    """The traits' scale, and then the size of the error that is left."""
    traits, labels = card.in_sds(found.traits), card.in_sds(labels)
    lines = [straightening(traits[..., n], labels[:, n]) for n in range(labels.shape[1])]
    network.stretch(*network.calibration.new_tensor(lines).T)
    errors = np.polyval(lines[0], traits[..., 0]) - labels[:, 0]
    line = calibration(errors, found.sd / card.sd_in_units(np.ones(1)))
    slope, offset = network.calibration.tolist()  # which a start has brought along
    network.calibration = network.calibration.new_tensor(
        [line[0] * slope, line[0] * offset + line[1]]
    )
