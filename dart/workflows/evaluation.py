"""What the evaluations do with their output folder."""

from collections.abc import Sequence
from typing import Any

from dart.errors import InputError
from dart.models.folder import Model
from dart.settings.models import Evaluation
from dart.storage import files

FORMAT_VERSION = 1
_FIGURES = "metrics.json"


def holds(out: str, names: Sequence[str]) -> bool:
    return any(files.exists(files.join(out, name)) for name in names)


def refuse_earlier(out: str, names: Sequence[str], overwrite: bool) -> None:
    if not overwrite and holds(out, names):
        raise InputError(f"{out} holds earlier results: choose another folder, or pass --overwrite")


def claim(settings: Evaluation, name: str) -> str:
    """The path for the file `name`, unless it or the figures are there already."""
    out = files.absolute(settings.out)
    refuse_earlier(out, (name, _FIGURES), settings.overwrite)
    return files.join(out, name)


def write_figures(settings: Evaluation, model: Model, figures: dict[str, Any]) -> None:
    header = {"format_version": FORMAT_VERSION, "weights": model.hash, "split": settings.split}
    files.write_json(files.join(files.absolute(settings.out), _FIGURES), header | figures)
