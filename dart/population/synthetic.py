"""A synthetic participant table in UK Biobank's CSV spelling. Nobody in it is real."""

import numpy as np
import pyarrow as pa

from dart.tables.dates import DAY

_CHANCES = {"I10": 0.3, "E119": 0.06, "E780": 0.15, "I48": 0.05}


def synthesise_table(ids: list[str], chance_of_stroke: np.ndarray, seed: int) -> pa.Table:
    """The chance is of a stroke before the visit. A later one is likelier in the same people."""
    count, rng = len(ids), np.random.default_rng(seed)
    visit = np.datetime64("2009-12-01") + DAY * rng.integers(0, 200, count)
    columns = {
        "eid": ids,
        "31-0.0": rng.integers(0, 2, count),
        "21003-0.0": rng.integers(60, 64, count),
        "53-0.0": visit,
        "54-0.0": np.full(count, 11020),
        "21000-0.0": rng.choice([1001, 3001], count, p=[0.95, 0.05]),
        "21001-0.0": rng.normal(26.5, 3.5, count).round(1),
        "20116-0.0": rng.choice(3, count, p=[0.55, 0.35, 0.1]),
    }
    has = {"I639": _dealt(chance_of_stroke)}
    has |= {code: rng.random(count) < chance for code, chance in _CHANCES.items()}
    for place, (code, is_ill) in enumerate(has.items()):
        is_free = ~is_ill
        columns[f"41270-0.{place}"] = pa.array([code] * count, mask=is_free)
        columns[f"41280-0.{place}"] = pa.array(
            visit - DAY * rng.integers(30, 3000, count), mask=is_free
        )
    is_later = _dealt((0.17 + chance_of_stroke) * ~has["I639"])
    later, death = (visit + DAY * rng.integers(30, 3650, count) for _ in range(2))
    columns[f"41270-0.{len(has)}"] = pa.array(["I64"] * count, mask=~is_later)
    columns[f"41280-0.{len(has)}"] = pa.array(later, mask=~is_later)
    columns["40000-0.0"] = pa.array(death, mask=is_later | (rng.random(count) > 0.1))
    return pa.table(columns)


def _dealt(chances: np.ndarray) -> np.ndarray:
    """Evenly, so that a small cohort is sure to have its share."""
    return np.diff(np.floor(chances.cumsum()), prepend=0) > 0
