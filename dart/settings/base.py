"""What all settings share: parsing, and the types of their fields."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from dart.errors import InputError


def _text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | os.PathLike) else value


Location = Annotated[str, BeforeValidator(_text), Field(min_length=1)]
Locations = Annotated[tuple[Location, ...], BeforeValidator(_several)]
Names = Annotated[tuple[str, ...], BeforeValidator(_several)]
IMAGES = "a file, folder, glob, or table with a path column; local or s3://"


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
