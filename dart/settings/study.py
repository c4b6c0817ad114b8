"""Settings for classifiers and the demo."""

from pydantic import Field

from dart.settings.base import Location, Settings


class Demo(Settings):
    """Score synthetic photographs and one real one, with no download."""

    positional = ("out",)
    out: Location = Field(description="the folder to write")
    count: int = Field(24, ge=4, le=10_000, description="synthetic photographs")
    seed: int = Field(0, ge=0, description="fixes the synthetic photographs")
    overwrite: bool = Field(False, description="replace an earlier demo made in another way")


COMMANDS: dict[str, type[Settings]] = {"demo": Demo}
