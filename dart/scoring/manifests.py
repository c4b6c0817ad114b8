"""What a table with a path column says of its photographs."""

from dart.errors import InputError
from dart.storage import files
from dart.storage.local import File
from dart.tables.cells import identifier
from dart.tables.identity import EYES, Identity, identify
from dart.tables.table import Table


def listed_files(table: Table) -> list[File]:
    paths = table.paths("path")
    if not paths:
        raise InputError(f"{table.path} lists no images")
    found = files.stat_all(paths)
    if missing := [path for path, file in zip(paths, found, strict=True) if not file]:
        raise InputError(
            f"{table.path}: {len(missing)} of {len(paths)} files are missing, first {missing[0]}"
        )
    return list(filter(None, found))


def stated_identities(table: Table) -> list[Identity]:
    """What a table's participant, eye and visit columns say, if it has them."""
    blank = [""] * len(table.text("path"))
    people, eyes, visits = (table.text(n) if n in table else blank for n in Identity._fields)
    return [
        Identity(identifier(person) or None, eye_of(table.path, eye), identifier(visit) or None)
        for person, eye, visit in zip(people, eyes, visits, strict=True)
    ]


def named_identities(table: Table) -> list[Identity]:
    """The same, with file names filling the gaps."""
    stated = zip(stated_identities(table), table.text("path"), strict=True)
    return [identity.over(identify(path.replace("\\", "/"))) for identity, path in stated]


def eye_of(path: str, cell: str) -> str | None:
    word = cell.lower().removesuffix("eye").replace(".", "").strip(" _-")
    if word not in EYES and word not in ("", "na", "n/a", "nan", "null", "none", "unknown"):
        raise InputError(f"{path}: the eye {cell!r} is not left, right, L, R, OS or OD")
    return EYES.get(word)
