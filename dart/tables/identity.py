"""Participant, eye and visit from a photograph's file name."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

EYES = {
    **dict.fromkeys(("left", "os", "le", "l", "21015"), "left"),
    **dict.fromkeys(("right", "od", "re", "r", "21016"), "right"),
}
_GAP = r"[\s_.()\[\]-]"
_WORD = "left|right|od|os"
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # UK Biobank, after any prefix: 1234567_21015_0_1
        r"(?:^|\D)(?P<participant>\d+)_(?P<eye>2101[56])_(?P<visit>\d+)_\d+",
        # 123_left, 123 OD (2)
        rf"^(?P<participant>.+?){_GAP}+(?P<eye>{_WORD})(?![a-z])",
        # 123_L, Image_01L, 123left, 123-RE-2
        rf"^(?P<participant>.+?)(?:{_GAP}+|(?<=\d))(?P<eye>{_WORD}|le|re|l|r)(?:{_GAP}+\d+)?\)?$",
        # left_123
        rf"^(?P<eye>{_WORD}){_GAP}+(?!eye)(?P<participant>.{{2,}})$",
        # left.jpg in the participant's folder
        rf"^(?P<eye>{_WORD})(?:{_GAP}*eye)?(?:{_GAP}*\d\)?)?$",
    )
]


class Identity(NamedTuple):
    participant: str | None = None
    eye: str | None = None
    visit: str | None = None

    def over(self, other: "Identity") -> "Identity":
        """This identity, with its gaps filled from another."""
        return Identity(*(mine or theirs for mine, theirs in zip(self, other, strict=True)))


def identify(path: str) -> Identity:
    """A name that shows no eye is taken whole as the participant."""
    *folders, name = path.split("/")
    stem = name.rpartition(".")[0] or name
    for pattern in _PATTERNS:
        if match := pattern.search(stem):
            parts = match.groupdict()
            participant = parts.get("participant") or (folders[-1] if folders else None)
            return Identity(participant, EYES[parts["eye"].lower()], parts.get("visit"))
    return Identity(stem)


def fellow_eyes(columns: Mapping[str, Any], rows: Iterable[int]) -> list[tuple[int, int]]:
    """Among these rows of a score table, the left and the right eye of each visit with both."""
    places = {tuple(columns[name][row] for name in Identity._fields): row for row in rows}
    return [
        (row, places[person, "right", visit])
        for (person, eye, visit), row in places.items()
        if eye == "left" and (person, "right", visit) in places
    ]
