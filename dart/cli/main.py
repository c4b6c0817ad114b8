"""The `dart` command."""

import io
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from dart.cli.arguments import parse
from dart.errors import DartError


def main(arguments: Sequence[str] | None = None) -> int:
    _log_to_terminal()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # any file name can be shown
    try:
        for command, settings in parse(arguments):
            said = import_module(f"dart.commands.{command.replace(' ', '_')}").run(settings)
            print(f"{said}\n", end="", flush=True)  # in one write, which `| head` cannot break
    except DartError as error:
        print("dart:", *str(error).split(), file=sys.stderr)
        return error.exit_status
    except MemoryError:
        print("dart: not enough memory; the same command resumes", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("dart: interrupted; the same command resumes", file=sys.stderr)
        return 130
    return 0


def _log_to_terminal() -> None:
    log = logging.getLogger("dart")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False
