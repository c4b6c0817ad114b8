"""Who has withdrawn, and refusing to go on where a list could mean more than it matches."""

import re
from collections.abc import Iterable, Iterator, Sequence

from dart.errors import InputError
from dart.tables.cells import has_digit, loosely

Tokens = tuple[str, ...]
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_MOST_TOKENS = 8  # in an identifier
_SHORT = 2  # digits: such a number in a longer name is as likely a visit or a shot


class Withdrawn:
    """The lists added up. `in` ignores letter case and leading zeros, as spreadsheets do."""

    def __init__(self, paths: Sequence[str] = ()) -> None:
        self._where = " and ".join(paths)
        self._spellings: dict[str, set[str]] = {}
        self._sites: dict[str, set[str]] = {}
        self._doubtful: list[str] = []
        self._found: set[str] = set()
        for path in paths:
            from dart.tables.withdrawal_lists import read_list

            listed = read_list(path)
            self._doubtful += listed.doubtful
            for person, site in zip(listed.people, listed.sites, strict=True):
                if person:
                    self._spellings.setdefault(loosely(person), set()).add(person.casefold())
                    self._sites.setdefault(loosely(person), set()).add(site.casefold())
        self._by_tokens = {_tokens(name): name for name in self._spellings if has_digit(name)}

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def __iter__(self) -> Iterator[str]:
        return iter(self._spellings)

    def __contains__(self, participant: str | None) -> bool:
        return self._entry(participant) is not None

    def has(self, participant: str | None, site: str | None) -> bool:
        return self._entry(participant, site) is not None

    def _entry(self, participant: str | None, site: str | None = None) -> str | None:
        """The list's name for someone, who may be written site/identifier."""
        if not (self._spellings and participant):
            return None
        for name in loosely(participant), f"{site}/{participant}".casefold():
            sites = self._sites.get(name, set())
            if sites and (not site or sites & {"", site.casefold()}):
                return name
        site, _, rest = participant.rpartition("/")
        return (
            loosely(rest)
            if site and site.casefold() in self._sites.get(loosely(rest), ())
            else None
        )

    def check(
        self, people: Iterable[str | None], where: str, sites: Iterable[str | None] | None = None
    ) -> None:
        """Note who is among these people. Refuse a list that comes near one of them and misses."""
        if not self:
            return
        pairs = zip(people, sites, strict=True) if sites else ((one, None) for one in people)
        matched: dict[str, set[tuple[str, str]]] = {}
        others: dict[str, str] = {}
        namesakes, known_sites = set(), set()
        for person, site in dict.fromkeys(pairs):
            known_sites.add((site or "").casefold())
            if entry := self._entry(person, site):
                matched.setdefault(entry, set()).add((str(person).casefold(), site or ""))
            elif person and loosely(person) not in self._spellings:
                others[loosely(person)] = person
            elif person:
                namesakes.add(loosely(person))
        for name in sorted(namesakes):
            if unknown := self._sites[name] - known_sites:
                raise InputError(
                    f"{self._where} has {name!r} at the site {min(unknown)!r}, which {where} "
                    "does not have: spell the site as there, or leave that column out"
                )
        self._found |= matched.keys()
        for entry, found in matched.items():
            self._refuse_namesakes(entry, found, where)
        if near := next(self._near_misses(others, matched.keys()), None):
            raise InputError(
                f"{self._where} has {near[0]!r}, which may mean {near[1]!r} in {where}: list one "
                "identifier to a line, spelled as there, or say what the names mean with --names"
            )
        if stray := next((one for one in map(loosely, self._doubtful) if one in others), None):
            raise InputError(
                f"{self._where} has {others[stray]!r} outside its column of identifiers, and "
                f"that is a participant in {where}: keep only one column, with one to a line"
            )

    def _refuse_namesakes(self, entry: str, found: set[tuple[str, str]], where: str) -> None:
        names, sites = {name for name, _ in found}, {site for _, site in found if site}
        is_padded = len(names) > 1 and entry.isdecimal() and names - self._spellings[entry]
        if is_padded and all(map(str.isdecimal, names)):
            first, second, *_ = sorted(names)
            raise InputError(
                f"{self._where}: {where} has both {first!r} and {second!r}: list both, or "
                "rename the one that has not withdrawn"
            )
        if len(sites) > 1 and "" in self._sites[entry]:
            raise InputError(
                f"{self._where}: several sites in {where} have a participant {entry!r}: "
                f"give the list a site column, or write {min(sites)}/{entry}"
            )

    def _near_misses(self, others: dict[str, str], found: Iterable[str]) -> Iterator[Sequence[str]]:
        """Pairs of something in the list and a participant whom it does not match as it stands."""
        unmatched = sorted(self._spellings.keys() - set(found))
        if not unmatched:
            return
        wanted = {_tokens(name): name for name in unmatched if has_digit(name)}
        by_tokens = {}
        for name, person in others.items():
            by_tokens[tokens := _tokens(name)] = person
            yield from ((wanted[run], person) for run in _runs(tokens) if run in wanted)
        for name in unmatched:
            pieces = ["".join(_TOKEN.findall(name)), *re.split(r"[\s,;|]+", name)]
            yield from ((name, others[loosely(one)]) for one in pieces if loosely(one) in others)
            runs = (run for run in _runs(_tokens(name)) if has_digit("".join(run)))
            yield from ((name, by_tokens[run]) for run in runs if run in by_tokens)

    def named_in(self, text: str) -> str | None:
        """A listed identifier that stands in a file's name or folders, after `check`."""
        for piece in text.split("/"):
            tokens = _tokens(piece)
            if loosely(piece) in self._spellings and not has_digit(piece):
                return loosely(piece)
            for run in _runs(tokens):
                name = self._by_tokens.get(run)
                is_short = name and name.isdecimal() and len(name) <= _SHORT
                if name and (run == tokens[: len(run)] or not is_short or name not in self._found):
                    return name
        return None

    def summary(self) -> list[str]:
        """A line for a command's summary. Where identifiers have digits, plain words are titles."""
        names = set(self._spellings)
        listed = {name for name in names if has_digit(name) and " " not in name} or names
        counts = len(listed | self._found), len(self._found)
        return ["Withdrawn: {:,} listed, {:,} found".format(*counts)] if self else []


def _tokens(text: str) -> Tokens:
    return tuple(one.lstrip("0") or "0" for one in _TOKEN.findall(text.casefold()))


def _runs(tokens: Tokens) -> Iterator[Tokens]:
    for start in range(len(tokens)):
        for end in range(start + 1, min(len(tokens), start + _MOST_TOKENS) + 1):
            yield tokens[start:end]
