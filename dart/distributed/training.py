"""Finish a training plan, in this process or on Ray."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dart.errors import InputError
from dart.models.runtime import choose_device
from dart.resources import repeating
from dart.settings.models import Training

if TYPE_CHECKING:
    from dart.training.loop import Plan

log = logging.getLogger(__name__)
# Below this many samples, starting Ray takes longer than the training.
_SAMPLES_WORTH_RAY = 2000


def train(plan: Plan, settings: Training) -> None:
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
def _showing_progress(plan: Plan) -> Iterator[None]:
    shown = ""

    def show() -> None:
        nonlocal shown
        if (note := plan.checkpoint.note()) != shown:
            log.info(shown := note)

    log.info("Training for %s steps; progress shows every minute.", f"{plan.steps:,}")
    with repeating(show, 5):
        yield
    show()
