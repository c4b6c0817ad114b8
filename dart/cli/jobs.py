"""Job files: one command and its settings, or several commands, in YAML."""

from collections.abc import Iterable, Sequence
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
    given = _merged(map(_override, overrides), "the command line")
    if "exclude" in given:
        if not _is_set(given["exclude"]):
            raise InputError("exclude= names no file: leave it out if nobody has withdrawn")
        given = _merged([("exclude", job.get("exclude", "")), *given.items()], path)
    if "commands" not in job:
        return [_step(job | given, path)]
    commands = job.pop("commands")
    if unknown := given.keys() - job.keys():
        raise InputError(f"{min(unknown)}: no such variable in {path}; there are {', '.join(job)}")
    if not isinstance(commands, list) or not commands:
        raise InputError(f"{path}: 'commands' should be a list")
    steps = [_keyed(command, path) for command in commands]
    filled = [{k: _filled(v, job | given, path) for k, v in step.items()} for step in steps]
    if unused := job.keys() - Template(str(steps)).get_identifiers():
        name = min(unused)
        raise InputError(
            f"{path}: no command uses the variable {name!r}: write {name}: ${{{name}}}"
        )
    return [_step(step, path, (job | given).get("exclude", "")) for step in filled]


def _is_set(value: Any) -> bool:
    return value not in ("", "null", "~", [])


def _step(values: dict[str, Any], path: str, exclude: Any = "") -> Step:
    """A whole job's `exclude` also holds for a command that does not name it."""
    values = {key: value for key, value in values.items() if _is_set(value)}
    command = " ".join(str(values.pop("command", "")).lower().split())
    if command not in COMMANDS:
        raise InputError(f"{path}: 'command' should be one of {', '.join(COMMANDS)}")
    if _is_set(exclude) and "exclude" in COMMANDS[command].model_fields:
        values.setdefault("exclude", exclude)
    return Step(command, COMMANDS[command].parse(values))


def _keyed(mapping: Any, path: str) -> dict[str, Any]:
    if not isinstance(mapping, dict):
        raise InputError(f"{path} should hold lines of the form 'key: value'")
    return {_name(key): value for key, value in mapping.items()}


def _name(key: str) -> str:
    return key.lower().replace("-", "_")


def _merged(pairs: Iterable[tuple[str, Any]], where: str) -> dict[str, Any]:
    """Lists of withdrawn participants add up. Any other key may be given once."""
    merged: dict[str, Any] = {}
    for key, value in pairs:
        name = _name(key)
        if name == "exclude" and _is_set(merged.get(name, "")) and _is_set(value):
            both = merged[name], value
            value = [path for one in both for path in (one if isinstance(one, list) else [one])]
        elif name in merged and (name != "exclude" or _is_set(merged[name])):
            raise InputError(f"{where} gives {name!r} twice")
        merged[name] = value
    return merged


def _override(text: str) -> tuple[str, Any]:
    key, found, value = text.partition("=")
    if not found:
        raise InputError(f"{text!r} should have the form KEY=VALUE")
    return key, _load(value, text) if value.startswith("[") and value.endswith("]") else value


def _filled(value: Any, variables: dict[str, Any], path: str) -> Any:
    if isinstance(value, dict):
        raise InputError(f"{path}: a setting is text or a list, not {value}")
    if isinstance(value, list):
        items = (_filled(item, variables, path) for item in value)
        return [one for item in items for one in (item if isinstance(item, list) else [item])]
    if (name := value.removeprefix("${").removesuffix("}")) != value and name in variables:
        return variables[name]  # which may be a list
    try:
        return Template(value).substitute(variables)
    except KeyError, ValueError:
        raise InputError(
            f"{path}: {value!r} uses a variable that is not set; write a $ as $$"
        ) from None


class _Loader(yaml.BaseLoader):
    """Everything stays text until the settings give it a type, so `off` and `007` survive."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := _name(str(key.value))) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} gives {name!r} twice")
            seen.add(name)
        return super().construct_mapping(node, deep)


def _load(text: str | bytes, name: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{name} is not valid YAML: {error}") from error
