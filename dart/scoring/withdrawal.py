"""Which photographs are those of withdrawn participants, whether or not they are still there."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dart.errors import InputError
from dart.scoring.inputs import Listing, resolve
from dart.storage import files
from dart.storage.local import File
from dart.tables.identity import Identity, identify
from dart.tables.withdrawals import Withdrawn


class Clues(NamedTuple):
    """All that says whose a photograph is."""

    path: str
    stated: Identity
    header: Identity


def clues_of(listing: Listing, headers: Iterable[Identity]) -> list[Clues]:
    paths = (one.path if isinstance(one, File) else "" for one in listing.sources)
    return list(map(Clues, paths, listing.stated, headers, strict=True))


def staying(listing: Listing, withdrawn: Withdrawn) -> Listing:
    if not withdrawn:
        return listing
    verdicts = are_withdrawn(clues_of(listing, listing.headers()), withdrawn, listing.roots)
    return listing.only(not is_out for is_out in verdicts)


def are_withdrawn(
    photographs: Sequence[Clues], withdrawn: Withdrawn, roots: Sequence[str]
) -> list[bool]:
    """Refuses where a photograph's owner is only a guess, and its path holds a listed name."""
    people = [resolve(*one) for one in photographs]
    withdrawn.check(
        [one.participant for one in people], "the photographs", [one.site for one in people]
    )
    verdicts = [withdrawn.has(one.participant, one.site) for one in people]
    starts = [files.join(root, "") for root in roots]
    for clues, person, is_out in zip(photographs, people, verdicts, strict=True):
        is_guess = clues.path and not (is_out or clues.stated.participant)
        if is_guess and (name := _listed_name(clues, withdrawn, starts)):
            raise InputError(
                f"{files.printable(clues.path)} is taken to be of {person.participant!r}, but "
                f"its path holds {name!r}, who has withdrawn: say what the names mean with "
                "--names, or with a manifest's participant column"
            )
    return verdicts


def _listed_name(clues: Clues, withdrawn: Withdrawn, starts: list[str]) -> str | None:
    named = identify(clues.path)
    if named.visit:  # UK Biobank's names leave no doubt, and its folders are digits of them
        return named.participant if named.participant in withdrawn else None
    start = next(filter(clues.path.startswith, starts), clues.path.rpartition("/")[0] + "/")
    below = re.sub(r"\.[A-Za-z]\w*$", "", clues.path.removeprefix(start))
    words = [start.rstrip("/").rpartition("/")[2]]
    if clues.header.participant:  # scanners number their files, so only whole words count
        if named.eye and named.participant in withdrawn:
            return named.participant
        words += re.split(r"[/_ -]", below)
    else:
        if named.eye and not below.endswith(named.participant or ""):
            below = re.sub(r"(?<!\d)\d\d?\)?$", "", below)  # the number of the shot
        if name := withdrawn.named_in(below):
            return name
    return next((word for word in words if len(word.lstrip("0")) > 2 and word in withdrawn), None)
