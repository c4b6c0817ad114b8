"""One typed settings class per command. Flags, job files and Python arguments all fill it."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from dart.errors import InputError


def _text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | os.PathLike) else value


Location = Annotated[str, BeforeValidator(_text), Field(min_length=1)]
Locations = Annotated[tuple[Location, ...], BeforeValidator(_several)]
Names = Annotated[tuple[str, ...], BeforeValidator(_several)]
GoodShare = Annotated[
    float, Field(default=0.6, gt=0, le=1, description="the best share by elvd counts as good")
]
_IMAGES = "a file, folder, glob, or table with a path column; local or s3://"
_MASKS = "a table of path and mask, or a folder with such a manifest.csv"


class Settings(BaseModel):
    """The docstring of a command's class is its help."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    positional: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls(**values)
        except ValidationError as error:
            # A mistyped key also leaves the right one missing; the typo is the cause.
            problem = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = f"no such setting; there are {', '.join(cls.model_fields)}"
        raise InputError(f"{problem['loc'][0]}: {cause}")


class Job(Settings):
    ray: str | None = Field(
        None, description="a cluster's address, 'local' or 'off' (default: by the job's size)"
    )
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="where the models run")

    def address(self, worth_starting: bool) -> str | None:
        """The Ray cluster to use, 'local' for a private one, or None to stay in this process."""
        if self.ray is None:
            return os.environ.get("RAY_ADDRESS", "local") if worth_starting else None
        return {"off": None, "local": "local"}.get(self.ray.lower(), self.ray)


class ScoreInMemory(Job):
    add: Names = Field((), description="more columns: measured, embedding or timm:NAME[:flat]")
    model: Locations = Field((), description="a model folder to use in place of a shipped one")

    @field_validator("add")
    @classmethod
    def _known(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        names = {part.strip() for value in values for part in value.split(",")}
        names = {name if name.startswith("timm:") else name.lower() for name in names}
        for name in names:
            if name not in ("measured", "embedding") and not name.startswith("timm:"):
                raise ValueError(f"{name!r} is not measured, embedding or timm:NAME")
        return tuple(sorted(names))


class Score(ScoreInMemory):
    """Write one row of vessel traits for every photograph. A rerun resumes."""

    positional = ("images", "out")
    images: Location = Field(description=_IMAGES)
    out: Location = Field(description="the table to write: .parquet or .csv")
    overwrite: bool = Field(False, description="replace a table made in another way")


class Training(Job):
    out: Location = Field(description="the model folder to write")
    overwrite: bool = Field(False, description="replace a model or run made in another way")
    seed: int = Field(0, ge=0, description="fixes the starting weights and the samples")
    workers: int = Field(1, ge=1, description="training processes, each with a GPU if present")
    threads: int | None = Field(None, ge=1, description="per process (default: its share of cores)")
    compile: bool = Field(False, description="use torch.compile: faster, but needs a C++ compiler")
    credit: str = Field("", description="the training data's sources and terms, for the card")


class TrainVessels(Training):
    """Train the vessel segmenter on expert masks. A rerun resumes."""

    positional = ("data", "out")
    data: Location = Field(description=_MASKS)
    grades: Location | None = Field(
        None, description="a table of path and grade (good, usable, reject) to fit elvd to"
    )
    size: int = Field(1024, ge=64, le=2048, multiple_of=32, description="the input's side")
    steps: int = Field(20_000, ge=1, description="optimiser steps")
    batch_size: int = Field(4, ge=1, description="patches per step")
    weight: Names = Field((), description="SOURCE=N draws a source N times as often; 0 omits it")


class TrainTraits(Training):
    """Train a model to estimate traits from degraded photographs. A rerun resumes."""

    positional = ("images", "labels", "out")
    images: Location = Field(description=_IMAGES)
    labels: Location = Field(description="a table of path and the numbers to learn")
    target: Names = Field((), description="a column to learn (default: every measured trait)")
    recipe: Literal["fast", "paper"] = Field("fast", description="dart's network or the paper's")
    epochs: int | None = Field(None, ge=1, description="passes over the data (default: by recipe)")
    batch_size: int | None = Field(None, ge=2, description="images per step (default: by recipe)")
    backbone: str = Field(
        "resnet18.fb_swsl_ig1b_ft_in1k", description="the paper recipe's timm model"
    )
    model: Location | None = Field(None, description="the vessel model that measured the labels")
    good_share: GoodShare


class Evaluation(Settings):
    out: Location = Field(description="the folder for the results")
    model: Location | None = Field(None, description="a model folder (default: the shipped one)")
    split: Literal["test", "validation", "train"] = Field("test", description="the images to use")
    overwrite: bool = Field(False, description="replace earlier results")


class EvaluateVessels(Evaluation):
    """Compare the segmenter's masks and traits with the experts'."""

    positional = ("data", "out")
    data: Location = Field(description=_MASKS)


class EvaluateTraits(Evaluation):
    """Compare a trait model with labels, on clean and degraded photographs."""

    positional = ("images", "labels", "out")
    images: Location = Field(description=_IMAGES)
    labels: Location = Field(description="a table of path and the model's targets")
    good_share: GoodShare
    seed: int = Field(0, ge=0, description="fixes the degradations")


class Demo(Settings):
    """Score synthetic photographs and one real one, with no download."""

    positional = ("out",)
    out: Location = Field(description="the folder to write")
    count: int = Field(24, ge=4, le=10_000, description="synthetic photographs")
    seed: int = Field(0, ge=0, description="fixes the synthetic photographs")
    overwrite: bool = Field(False, description="replace an earlier demo made in another way")


# Each command's workflow is `run` in the module dart.workflows.<its words, joined by _>.
COMMANDS: dict[str, type[Settings]] = {
    "score": Score,
    "train vessels": TrainVessels,
    "train traits": TrainTraits,
    "evaluate vessels": EvaluateVessels,
    "evaluate traits": EvaluateTraits,
    "demo": Demo,
}
