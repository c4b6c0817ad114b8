"""Settings for choosing a matched cohort."""

from dart.settings.base import Settings

COMMANDS: dict[str, type[Settings]] = {}
