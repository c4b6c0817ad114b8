"""Who is who: the headings, file names and patterns that give participant, eye, visit and site."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from dart.errors import InputError
from dart.tables.cells import MISSING

# The last may also number a table's rows or images.
PARTICIPANT_HEADINGS = (
    *("participant", "eid", "participant_id", "f.eid", "participant.eid", "n_eid"),
    *("patient_id", "subject_id", "person_id", "patient", "subject", "id"),
)
PATH_HEADINGS = (
    *("path", "image_path", "file_path", "img_path", "file_name", "image_name", "image_file"),
    *("file", "image", "img", "photograph", "photo", "name"),
)
EYE_HEADINGS = ("eye", "laterality", "eye_side", "side", "position")
VISIT_HEADINGS = ("visit", "instance")
SITE_HEADINGS = ("site", "site_id", "clinic")

# Latin, then Spanish, Portuguese and French for the left eye. Their right eye is OD too.
_WORDS = {
    **dict.fromkeys(("left", "os", "oi", "oe", "og"), "left"),
    **dict.fromkeys(("right", "od"), "right"),
}
EYES = _WORDS | {
    **dict.fromkeys(("le", "l", "21015"), "left"),
    **dict.fromkeys(("re", "r", "21016"), "right"),
}
_GAP = r"[\s_.()\[\]-]"
_WORD = "|".join(_WORDS)
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # UK Biobank, after any prefix: 1234567_21015_0_1
        r"(?:^|\D)(?P<participant>\d+)_(?P<eye>2101[56])_(?P<visit>\d+)_\d+",
        # 123_left, 123 OD (2)
        rf"^(?P<participant>.+?){_GAP}+(?P<eye>left|right|od|os)(?![a-z])",
        # 123_L, Image_01L, 123left, 123-RE-2
        rf"^(?P<participant>.+?)(?:{_GAP}+|(?<=\d))(?P<eye>{_WORD}|le|re|l|r)(?:{_GAP}+\d+)?\)?$",
        # 123_l1, 123_R_V1, 123_OI_macula
        rf"^(?P<participant>.*?\d.*?){_GAP}+(?P<eye>{_WORD}|le|re|l|r)(?:\d\d?$|\d?[_ ]|(?<=o.)-)",
        # left_123
        rf"^(?P<eye>{_WORD}){_GAP}+(?!eye)(?P<participant>.{{2,}})$",
        # left.jpg in the participant's folder
        rf"^(?P<eye>{_WORD}|le|re|l|r)(?:{_GAP}*eye)?(?:{_GAP}*\d\)?)?$",
    )
]
_KIND_OF_PICTURE = re.compile(
    rf"((fundus|retina|retinal|image|img|photo|eye|cfp|colou?r|macula|disc){_GAP}*)+", re.IGNORECASE
)
_EYE_FOLDER = re.compile(
    rf"(?:fundus{_GAP}*)?(?P<eye>{'|'.join(EYES)})(?:{_GAP}*eyes?)?\)?", re.IGNORECASE
)


class Identity(NamedTuple):
    participant: str | None = None
    eye: str | None = None
    visit: str | None = None
    site: str | None = None

    def over(self, other: Identity) -> Identity:
        """This identity, with its gaps filled from another."""
        return Identity(*(mine or theirs for mine, theirs in zip(self, other, strict=True)))


NOBODY = Identity()


def identify(path: str) -> Identity:
    """From a photograph's name. One that shows no eye is taken whole as the participant."""
    *folders, name = path.replace("\\", "/").split("/")
    stem, folder = name.rpartition(".")[0] or name, folders[-1] if folders else None
    for pattern in _PATTERNS:
        if match := pattern.search(stem):
            parts = match.groupdict()
            person = parts.get("participant")
            if not person or (folder and _KIND_OF_PICTURE.fullmatch(person)):
                person = folder_of(path).rpartition("/")[2] or folder
            return Identity(person, EYES[parts["eye"].lower()], parts.get("visit"))
    side = _EYE_FOLDER.fullmatch(folder or "")
    return Identity(stem, EYES[side["eye"].lower()] if side else None)


def folder_of(path: str) -> str:
    """A photograph's folder, less any that only says which eye it shows."""
    folders = path.replace("\\", "/").split("/")[:-1]
    return "/".join(name for name in folders if not _EYE_FOLDER.fullmatch(name))


def eye_of(cell: str, where: str) -> str | None:
    word = cell.lower().removesuffix("eye").replace(".", "").strip(" _-")
    if word not in EYES and word not in MISSING and word != "unknown":
        raise InputError(f"{where}: the eye {cell!r} is not left, right, L, R, OS or OD")
    return EYES.get(word)


class NamePattern:
    """The user's account of how paths end, such as {site}/{participant}_{eye}."""

    _PIECE = re.compile(r"(\{[^{}]*\}|\*+)")
    _IGNORED = ("{repeat}", "{}", "{_}", "*")

    def __init__(self, text: str) -> None:
        self._text, pieces = text, self._PIECE.split(text.replace("\\", "/").lstrip("/"))
        marks = ["*" if piece[0] == "*" else piece.lower() for piece in pieces[1::2]]
        names = [mark[1:-1] for mark in marks if mark not in self._IGNORED]
        if (
            not names
            or set(names) - set(Identity._fields)
            or re.search("[{}]", "".join(pieces[::2]))
        ):
            raise InputError(
                f"names: {text!r} should hold some of {{participant}}, {{eye}}, {{visit}} and "
                "{site}, with {repeat} or * for anything else"
            )
        self._readings = [self._compiled(pieces[::2], marks, lazy) for lazy in ("?", "")]

    def _compiled(self, literals: list[str], marks: list[str], lazy: str) -> re.Pattern[str]:
        """With as little as possible in each field, or as much."""
        pattern = re.escape(literals[0])
        for number, (mark, literal) in enumerate(zip(marks, literals[1:], strict=True)):
            if mark in self._IGNORED:
                pattern += "[^/]*?"
            elif mark in marks[:number]:
                pattern += f"(?P={mark[1:-1]})"
            elif mark == "{eye}":
                pattern += f"(?P<eye>{'|'.join(sorted(EYES, key=len, reverse=True))})(?:[ _-]?eye)?"
            else:
                is_open = "*" in marks[number + 1 : number + 2]  # which takes all that is left
                pattern += f"(?P<{mark[1:-1]}>[^/]+{'?' if is_open else lazy})"
            pattern += re.escape(literal)
        return re.compile(f"(?:^|/){pattern}$", re.IGNORECASE)

    def identify(self, path: str) -> Identity:
        path = path.replace("\\", "/")
        for text in re.sub(r"\.[A-Za-z]\w{1,4}$", "", path), path:
            least, most = (pattern.search(text) for pattern in self._readings)
            if least and most:
                if least.groupdict() != most.groupdict():
                    raise InputError(f"{path} fits --names {self._text!r} in more than one way")
                parts = least.groupdict()
                return Identity(**parts | {"eye": EYES.get(parts.get("eye", "").lower())})
        raise InputError(f"{path} does not fit --names {self._text!r}")


def with_sites(
    people: Sequence[str], sites: Sequence[str], known: Collection[str] = ()
) -> list[str]:
    """An identifier that several sites use is several people, each written site/identifier.

    So is one that another table, whose participants are `known`, writes that way.
    """
    first: dict[str, str] = {}
    shared = {
        person
        for person, site in zip(people, sites, strict=True)
        if person and site and first.setdefault(person, site.casefold()) != site.casefold()
    }
    spelled = {name.casefold(): name for name in known if "/" in name}
    return [
        spelled.get(f"{site}/{person}".casefold())
        or (f"{site}/{person}" if site and person in shared else person)
        for person, site in zip(people, sites, strict=True)
    ]


def fellow_eyes(columns: Mapping[str, Any], rows: Iterable[int]) -> list[tuple[int, int]]:
    """Among these rows of a score table, the left and the right eye of each visit with both."""
    names = [name for name in ("eye", "participant", "visit", "site") if name in columns]
    places = {tuple(columns[name][row] for name in names): row for row in rows}
    return [
        (row, places["right", *visit])
        for (eye, *visit), row in places.items()
        if eye == "left" and visit[0] and ("right", *visit) in places
    ]
