"""Job files: a command and its settings, in YAML."""

from collections.abc import Sequence
from typing import Any

import yaml

from dart.errors import InputError
from dart.settings import COMMANDS
from dart.storage import files


def read_job(path: str, overrides: Sequence[str]) -> tuple[str, dict[str, Any]]:
    job = _load(files.read(files.absolute(path)), path)
    if not isinstance(job, dict):
        raise InputError(f"{path} should hold lines of the form 'key: value'")
    pairs = list(job.items())
    for override in overrides:
        key, found, value = override.partition("=")
        if not found:
            raise InputError(f"{override!r} should have the form KEY=VALUE")
        is_list = value.startswith("[") and value.endswith("]")
        pairs.append((key, _load(value, override) if is_list else value))
    merged = {key.lower().replace("-", "_"): value for key, value in pairs}
    values = {key: value for key, value in merged.items() if value not in ("", "null", "~")}
    command = " ".join(str(values.pop("command", "")).lower().split())
    if command not in COMMANDS:
        raise InputError(f"{path}: 'command' should be one of {', '.join(COMMANDS)}")
    return command, values


def _load(text: str | bytes, name: str) -> Any:
    # Everything stays text until the settings give it a type, so `off` and `007` survive.
    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not valid YAML: {error}") from error
