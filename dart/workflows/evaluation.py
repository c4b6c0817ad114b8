"""What both evaluations do with their output folder."""

from typing import Any

from dart.errors import InputError
from dart.models.folder import Model
from dart.settings.models import Evaluation
from dart.storage import files

FORMAT_VERSION = 1
_FIGURES = "metrics.json"


def claim(settings: Evaluation, name: str) -> str:
    """The path for the file `name`, unless it or the figures are there already."""
    out = files.absolute(settings.out)
    paths = files.join(out, name), files.join(out, _FIGURES)
    if not settings.overwrite and any(map(files.exists, paths)):
        raise InputError(f"{out} holds earlier results: choose another folder, or pass --overwrite")
    return paths[0]


def write_figures(settings: Evaluation, model: Model, figures: dict[str, Any]) -> None:
    header = {"format_version": FORMAT_VERSION, "weights": model.hash, "split": settings.split}
    files.write_json(files.join(files.absolute(settings.out), _FIGURES), header | figures)
