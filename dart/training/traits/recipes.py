"""The two ways to train a trait model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from dart.training.loop import Objective, warm_hold_decay
from dart.training.traits.objective import FastObjective, PaperObjective


@dataclass(frozen=True)
class Recipe:
    objective: type[Objective]
    rate: Callable[[float], float]
    epochs: int
    batch_size: int
    weight_decay: float
    muon: bool
    settling: float


def paper_rate(done: float) -> float:
    """Of 35 parts, five warm up from 1e-5 to 1e-3, and three cosine cycles of ten follow.

    The paper decays each cycle's peak "by taking the square root", which would raise it.
    Here it becomes the square root of its product with the lowest rate.
    """
    low, peak, epoch = 1e-5, 1e-3, 35 * done
    if epoch < 5:
        return low + (peak - low) * epoch / 5
    cycle, place = divmod(epoch - 5, 10)
    peak = low * (peak / low) ** 0.5**cycle
    return low + (peak - low) * (1 + math.cos(math.pi * place / 10)) / 2


RECIPES = {
    "paper": Recipe(PaperObjective, paper_rate, 35, 256, 1e-6, muon=False, settling=0),
    "fast": Recipe(FastObjective, partial(warm_hold_decay, 4e-3), 75, 32, 0.05, True, 0.35),
}
