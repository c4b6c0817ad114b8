"""Retinal biomarkers for whole biobanks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dart import privacy

privacy.silence_libraries()

if TYPE_CHECKING:
    from dart.images.degradation import degrade
    from dart.vessels.fractal import fractal_dimension
    from dart.workflows.score import score
    from dart.workflows.segment import segment

__all__ = ["degrade", "fractal_dimension", "score", "segment"]
__version__ = "0.1.0"

# Imported on first use, so that a command pays only for the libraries it needs.
_HOMES = {
    "degrade": "dart.images.degradation",
    "fractal_dimension": "dart.vessels.fractal",
    "score": "dart.workflows.score",
    "segment": "dart.workflows.segment",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dart' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
