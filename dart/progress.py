"""A progress bar, where the command line has asked for messages."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(total: int, unit: str, worth_showing: bool = True) -> Iterator[Callable[..., object]]:
    from tqdm import tqdm

    show = worth_showing and total > 1 and logging.getLogger(__name__).isEnabledFor(logging.INFO)
    with tqdm(total=total, unit=f" {unit}", disable=not show, mininterval=1) as bar:
        yield bar.update
