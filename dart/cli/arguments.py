"""Build the command line from the settings classes."""

import argparse
from collections.abc import Sequence
from typing import Any, Literal, NoReturn, get_args, get_origin

from dart import __version__
from dart.errors import InputError
from dart.settings import COMMANDS
from dart.settings.base import Settings

_GROUPS = {"train": "Train a model.", "evaluate": "Measure a model's accuracy."}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse(arguments: Sequence[str] | None) -> tuple[str, Settings]:
    values = vars(_parser().parse_args(arguments))
    command = values.pop("command")
    if command == "run":
        from dart.cli.jobs import read_job

        command, values = read_job(values["job"], values["overrides"])
    return command, COMMANDS[command].parse(values)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="dart", description="Retinal biomarkers for whole biobanks.")
    parser.add_argument("--version", action="version", version=f"dart {__version__}")
    groups = {"": parser.add_subparsers(metavar="COMMAND", required=True)}
    for command, settings in COMMANDS.items():
        group, _, name = command.rpartition(" ")
        if group not in groups:
            holder = groups[""].add_parser(group, help=_GROUPS[group])
            groups[group] = holder.add_subparsers(metavar="WHAT", required=True)
        child = groups[group].add_parser(name, help=settings.__doc__, description=settings.__doc__)
        child.set_defaults(command=command)
        _add_fields(child, settings)
    run = groups[""].add_parser("run", help="Run the command that a YAML job file describes.")
    run.add_argument("job", metavar="JOB.yaml")
    run.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="replaces the file's value")
    run.set_defaults(command="run")
    return parser


def _add_fields(parser: argparse.ArgumentParser, settings: type[Settings]) -> None:
    fields = dict(settings.model_fields)
    for name in settings.positional:
        parser.add_argument(name, metavar=name.upper(), help=fields.pop(name).description)
    for name, field in fields.items():
        options: dict[str, Any] = {"help": field.description, "default": argparse.SUPPRESS}
        if field.annotation is bool:
            options["action"] = "store_true"
        elif get_origin(field.annotation) is tuple:
            options["action"] = "append"
        elif field.default not in (None, ""):
            options["help"] += f" (default: {field.default})"
        if get_origin(field.annotation) is Literal:
            options["choices"] = get_args(field.annotation)
        parser.add_argument(f"--{name.replace('_', '-')}", **options)
