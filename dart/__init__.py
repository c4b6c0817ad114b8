"""Retinal biomarkers for whole biobanks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dart import privacy

privacy.silence_libraries()

if TYPE_CHECKING:
    from dart.commands.anatomy import anatomy, segment
    from dart.commands.associate import associate
    from dart.commands.cohort import cohort
    from dart.commands.predict import predict
    from dart.commands.score import score
    from dart.commands.tune import tune
    from dart.images.degradation import degrade
    from dart.measure.anatomy import Anatomy
    from dart.measure.fractal import fractal_dimension

__all__ = [
    "Anatomy",
    "anatomy",
    "associate",
    "cohort",
    "degrade",
    "fractal_dimension",
    "predict",
    "score",
    "segment",
    "tune",
]
__version__ = "0.7.0"

# Imported on first use, so that a command pays only for the libraries it needs.
_HOMES = {
    "Anatomy": "dart.measure.anatomy",
    "degrade": "dart.images.degradation",
    "fractal_dimension": "dart.measure.fractal",
    "segment": "dart.commands.anatomy",
    **{
        name: f"dart.commands.{name}"
        for name in ("anatomy", "associate", "score", "cohort", "tune", "predict")
    },
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dart' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
