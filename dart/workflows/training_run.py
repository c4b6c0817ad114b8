"""What both trainings do with their output folder, and where they run."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from dart.errors import InputError
from dart.models.folder import CARD
from dart.models.runtime import choose_device
from dart.resources import repeating
from dart.settings.models import Training
from dart.storage import files, lock

if TYPE_CHECKING:
    from dart.training.loop import Plan

log = logging.getLogger(__name__)
# These say where a run goes or how fast, and like its paths have no place in a card.
_INCIDENTAL = {"overwrite", "ray", "device", "workers", "threads", "compile", "credit"}
# Below this many samples, starting Ray takes longer than the training.
_SAMPLES_WORTH_RAY = 2000


def recorded(settings: Training) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude=_INCIDENTAL | settings.locations())


def work_folder(settings: Training) -> str:
    """Beside the model's folder and not in it, since cached photographs must not travel along."""
    return files.absolute(settings.out) + ".training"


@contextmanager
def claimed(settings: Training, data: object) -> Iterator[str]:
    """The checkpoint's path, unless OUT holds a run with other settings or other `data`."""
    out, work = files.absolute(settings.out), work_folder(settings)
    name = sha256(json.dumps([recorded(settings), data]).encode()).hexdigest()[:16]
    runs = files.join(work, "checkpoints")
    path = files.join(runs, f"{name}.safetensors")
    with lock.holding(work, out):
        if not files.exists(path):
            if not settings.overwrite and (
                files.exists(files.join(out, CARD)) or any(files.walk(runs))
            ):
                raise InputError(
                    f"{out} holds a model or run with other settings or data: "
                    "choose another folder, or pass --overwrite"
                )
            files.remove_folder(runs)
        yield path


def train(plan: "Plan", settings: Training) -> None:
    """Finish the plan, and leave its objective holding the final weights."""
    from dart.training.loop import fit_here

    left = len(plan.remaining())
    small = left < _SAMPLES_WORTH_RAY and settings.workers == 1
    address = settings.address(worth_starting=not small)
    if address is None and settings.workers > 1:
        raise InputError("several workers need Ray: drop --ray off")
    with _showing_progress(plan):
        if left and address is None:
            fit_here(plan, choose_device(settings.device))
        elif left and address:
            from dart.distributed.train import fit_on_ray

            fit_on_ray(plan, address, settings.workers, settings.device)
    plan.checkpoint.restore(plan.objective)


@contextmanager
def _showing_progress(plan: "Plan") -> Iterator[None]:
    shown = ""

    def show() -> None:
        nonlocal shown
        if (note := plan.checkpoint.note()) != shown:
            log.info(shown := note)

    log.info("Training for %s steps; progress shows every minute.", f"{plan.steps:,}")
    with repeating(show, 5):
        yield
    show()
