"""What a table with a path column says of its photographs."""

from contextlib import suppress

from dart.errors import InputError
from dart.storage import files
from dart.storage.local import File
from dart.tables import identity
from dart.tables.cells import counts_up, identifier, loosely
from dart.tables.identity import PATH_HEADINGS, Identity, NamePattern, eye_of, identify
from dart.tables.table import Table


def read_manifest(path: str) -> Table:
    """Its `key` is the column of paths."""
    return Table(path, PATH_HEADINGS)


def listed_files(table: Table) -> list[File]:
    paths = table.paths(table.key)
    if not paths:
        raise InputError(f"{table.path} lists no images")
    found = files.stat_all(paths)
    if missing := [path for path, file in zip(paths, found, strict=True) if not file]:
        raise InputError(
            f"{table.path}: {len(missing)} of {len(paths)} files are missing, first {missing[0]}"
        )
    return list(filter(None, found))


def stated_identities(table: Table, paths: str) -> list[Identity]:
    """What a table's participant, eye, visit and site columns say. `paths` is a column too."""
    people = table.find(*identity.PARTICIPANT_HEADINGS)
    if people == "id" and _numbers_images(table.text(people), table.text(paths)):
        people = None
    names = [people, table.find(*identity.VISIT_HEADINGS), table.find(*identity.SITE_HEADINGS)]
    table.read(list(filter(None, names)))
    return [
        Identity(
            identifier(person) or None, eye, identifier(visit) or None, identifier(site) or None
        )
        for eye, person, visit, site in zip(eyes_in(table), *map(table.text, names), strict=True)
    ]


def named_identities(table: Table, names: str | None = None) -> list[Identity]:
    """The same, with a pattern and then file names filling the gaps."""
    found, paths = stated_identities(table, table.key), table.paths(table.key)
    for source in [NamePattern(names).identify, identify] if names else [identify]:
        found = [one.over(source(path)) for one, path in zip(found, paths, strict=True)]
    return found


def eyes_in(table: Table) -> list[str | None]:
    """A column such as position may also hold something else, and then is not the eye."""
    plainest, *others = identity.EYE_HEADINGS

    def read(column: str | None) -> list[str | None]:
        cells = table.text(column)
        meanings = {cell: eye_of(cell, table.path) for cell in dict.fromkeys(cells)}
        return [meanings[cell] for cell in cells]

    if plainest not in table:
        for column in filter(None, map(table.find, others)):
            with suppress(InputError):
                return read(column)
    return read(table.find(plainest))


def _numbers_images(ids: list[str], paths: list[str]) -> bool:
    """Whether a column called id tells apart images whose names already say whose they are."""
    named = list(map(identify, paths))
    if len(set(ids)) < len(ids) or not all(one.eye for one in named):
        return False
    is_shared = len({loosely(one.participant or "") for one in named}) < len(named)
    return counts_up(ids) or is_shared or all(identify(one).eye for one in ids)
