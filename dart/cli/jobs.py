"""Job files: one command and its settings, or several commands, in YAML."""

from collections.abc import Sequence
from string import Template
from typing import Any

import yaml

from dart.errors import InputError
from dart.settings import COMMANDS
from dart.settings.base import Step
from dart.storage import files


def read_job(path: str, overrides: Sequence[str]) -> list[Step]:
    """Under `commands`, the file's other keys are variables, used as ${name}."""
    job = _keyed(_load(files.read(files.absolute(path)), path), path)
    given = _keyed(dict(map(_override, overrides)), path) if overrides else {}
    if "commands" not in job:
        return [_step(job | given, path)]
    commands = job.pop("commands")
    if unknown := given.keys() - job.keys():
        raise InputError(f"{min(unknown)}: no such variable in {path}; there are {', '.join(job)}")
    if not isinstance(commands, list) or not commands:
        raise InputError(f"{path}: 'commands' should be a list")
    steps = (_keyed(command, path) for command in commands)
    return [
        _step({k: _filled(v, job | given, path) for k, v in step.items()}, path) for step in steps
    ]


def _step(values: dict[str, Any], path: str) -> Step:
    values = {key: value for key, value in values.items() if value not in ("", "null", "~")}
    command = " ".join(str(values.pop("command", "")).lower().split())
    if command not in COMMANDS:
        raise InputError(f"{path}: 'command' should be one of {', '.join(COMMANDS)}")
    return Step(command, COMMANDS[command].parse(values))


def _keyed(mapping: Any, path: str) -> dict[str, Any]:
    if not isinstance(mapping, dict):
        raise InputError(f"{path} should hold lines of the form 'key: value'")
    return {key.lower().replace("-", "_"): value for key, value in mapping.items()}


def _override(text: str) -> tuple[str, Any]:
    key, found, value = text.partition("=")
    if not found:
        raise InputError(f"{text!r} should have the form KEY=VALUE")
    return key, _load(value, text) if value.startswith("[") and value.endswith("]") else value


def _filled(value: Any, variables: dict[str, Any], path: str) -> Any:
    if not isinstance(value, str):
        return [_filled(item, variables, path) for item in value]
    if (name := value.removeprefix("${").removesuffix("}")) != value and name in variables:
        return variables[name]  # which may be a list
    try:
        return Template(value).substitute(variables)
    except (KeyError, ValueError):
        raise InputError(
            f"{path}: {value!r} uses a variable that is not set; write a $ as $$"
        ) from None


def _load(text: str | bytes, name: str) -> Any:
    # Everything stays text until the settings give it a type, so `off` and `007` survive.
    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not valid YAML: {error}") from error
