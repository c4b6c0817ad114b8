"""Failures that dart can explain in one line."""

import re
from importlib.util import find_spec


class DartError(Exception):
    """The job could not finish."""

    exit_status = 1

    def as_data(self) -> tuple[int, str]:
        """For another process, where `rebuilt` takes it."""
        return self.exit_status, str(self)

    @staticmethod
    def rebuilt(exit_status: int, message: str) -> DartError:
        return (InputError if exit_status == InputError.exit_status else DartError)(message)


class InputError(DartError, ValueError):
    """The arguments, or the files they name, need correcting."""

    exit_status = 2


class ArchivedError(InputError):
    """An object lies in cold storage."""


class UnusableImageError(InputError):
    """One image gives no value. A job records it as a row and goes on."""

    status: str


class UnreadableError(UnusableImageError):
    status = "unreadable"


class UngradableError(UnusableImageError):
    status = "ungradable"


STATUSES = "ok", UngradableError.status, UnreadableError.status


def is_shortage(error: BaseException) -> bool:
    """Whether the machine lacked memory or a library, so that another attempt may succeed."""
    words = re.search("memory|alloc|decoder error -9|can't start new thread", str(error).lower())
    return isinstance(error, MemoryError | ImportError) or words is not None


def require_train_extra(purpose: str) -> None:
    if find_spec("torch") is None or find_spec("timm") is None:
        raise InputError(
            f"{purpose} needs the 'train' extra: run pip install '.[train]' in dart's checkout"
        )
