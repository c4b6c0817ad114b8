"""What `dart score` says of its table, counted as the rows pass."""

from collections import Counter

import pyarrow as pa

from dart.errors import STATUSES
from dart.tables.identity import Identity

_BITS = {"left": 1, "right": 2}


class Summary:
    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self._people: set[int] = set()
        self._eyes: dict[int, int] = {}  # by visit. Hashes keep a million of them small
        self._unknown_eyes = 0

    def count(self, table: pa.Table) -> None:
        self.statuses.update(table["status"].to_pylist())
        columns = (table[name].to_pylist() for name in Identity._fields)
        for person, eye, visit, site in zip(*columns, strict=True):
            self._people.add(hash((person, site)))
            if eye:
                place = hash((person, site, visit))
                self._eyes[place] = self._eyes.get(place, 0) | _BITS[eye]
            else:
                self._unknown_eyes += 1

    def lines(self) -> list[str]:
        counts = ", ".join(f"{self.statuses[status]:,} {status}" for status in STATUSES)
        pairs = list(self._eyes.values()).count(sum(_BITS.values()))
        return [
            f"{_counted(self.statuses.total(), 'image')}: {counts}",
            f"{_counted(len(self._people), 'participant')}, {_counted(pairs, 'pair')} of eyes, "
            f"{_counted(self._unknown_eyes, 'unknown eye')}",
        ]


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"
