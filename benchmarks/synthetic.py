"""Simulated participants and scores, with effects of known size."""

import numpy as np
import pyarrow as pa

from dart.measure.traits import TRAITS
from dart.tables.dates import DAY


def participants(count: int, seed: int, share: float = 0.03) -> dict[str, np.ndarray]:
    """Age, sex and each risk factor raise the odds of being a case, as they do for stroke."""
    rng = np.random.default_rng(seed)
    age = np.rint(70 - 30 * rng.random(count) ** 1.3)
    older = (age - age.mean()) / age.std()
    columns = {
        "participant": np.char.zfill(np.arange(count).astype(str), 7),
        "age": age,
        "sex": rng.choice(["female", "male"], count),
        "centre": rng.choice(list("abcdef"), count, p=[0.25, 0.25, 0.2, 0.15, 0.1, 0.05]),
        "ethnicity": rng.choice(
            ["white", "asian", "black", "other"], count, p=[0.91, 0.04, 0.03, 0.02]
        ),
    }
    log_odds = 0.6 * older + 0.4 * (columns["sex"] == "male")
    for name, chance, effect in (
        ("diabetes", 0.05, 0.9),
        ("hypertension", 0.27, 1.1),
        ("obesity", 0.24, 0.4),
    ):
        columns[name] = 1 * (rng.random(count) < chance * np.exp(0.3 * older))
        log_odds += effect * columns[name]
    return columns | {
        "ill": 1 * (rng.random(count) < share * np.exp(log_odds) / np.exp(log_odds).mean())
    }


def scores(
    people: np.ndarray, fd: np.ndarray, seed: int, width: int = 16, signal: np.ndarray | float = 0
) -> pa.Table:
    """Two eyes each. `fd` is in SDs, and `signal` shifts the embedding's first numbers."""
    rng, count = np.random.default_rng(seed), 2 * len(people)
    embedding = (
        rng.normal(size=(len(people), width)).repeat(2, 0) + rng.normal(size=(count, width))
    ) / 2**0.5
    embedding[:, :4] += np.broadcast_to(signal, len(people)).repeat(2)[:, None]
    return pa.table(
        {
            "path": [f"{person}_{eye}.png" for person in people for eye in ("left", "right")],
            "participant": np.repeat(people, 2),
            "eye": ["left", "right"] * len(people),
            "status": ["ok"] * count,
            **{name: rng.normal(1, 0.1, count) for name in TRAITS},
            "fd": 1.5 + 0.05 * fd.repeat(2),
            "quality": rng.random(count),
            "embedding": pa.FixedSizeListArray.from_arrays(
                embedding.astype(np.float32).ravel(), width
            ),
        }
    )


def matched_sets(sets: int, ratio: int, seed: int) -> pa.Table:
    """A cohort whose case in each set is drawn at random."""
    rng, size = np.random.default_rng(seed), ratio + 1
    places = np.arange(sets * size)
    return pa.table(
        {
            "participant": np.char.zfill(places.astype(str), 7),
            "is_case": places % size == rng.integers(size, size=sets).repeat(size),
            "matched_set": places // size,
            "age": rng.integers(40, 70, sets).repeat(size) + rng.integers(-1, 2, len(places)),
        }
    )


def followed(
    count: int, seed: int, hazard_ratio: float, incidence: float
) -> tuple[pa.Table, np.ndarray]:
    """People photographed over two years, then strokes and deaths until 2020. Also their `fd`."""
    rng = np.random.default_rng(seed)
    fd, start = (
        rng.normal(size=count),
        np.datetime64("2009-01-01") + DAY * rng.integers(730, size=count),
    )
    rate = -np.log(1 - incidence) / 3650 * hazard_ratio**fd
    stroke, death = (
        start + DAY * (1 + rng.exponential(1 / one).astype(int)) for one in (rate, 0 * fd + 2e-5)
    )
    end = np.datetime64("2020-01-01")
    columns = {
        "participant": np.char.zfill(np.arange(count).astype(str), 7),
        "age": rng.integers(55, 66, count),
        "sex": rng.choice(["female", "male"], count),
        "date": start,
        "stroke_date": pa.array(stroke, mask=stroke > np.minimum(death, end)),
        "death_date": pa.array(death, mask=death > end),
    }
    return pa.table(columns), fd


def population(
    count: int,
    seed: int,
    hazard_ratio: float = 0.77,
    missing: float = 0.1,
    traits: int = 4,
    more: int = 0,
) -> tuple[pa.Table, pa.Table]:
    """Two sites, with strokes, deaths, losses and gaps in the covariates, and their scores.

    Only `fd` bears on stroke. `smoky`, `sited` and `hazy` track smoking, the site and the image
    quality, which all bear on it too. Further traits, and `more` covariates, are noise.
    """
    rng = np.random.default_rng(seed)
    ids = np.char.zfill(np.arange(count).astype(str), 7)
    age, is_male, site = rng.integers(45, 71, count), *rng.integers(2, size=(2, count))
    smoking = rng.choice(3, count, p=[0.5, 0.3, 0.2])
    own, frailty, bmi, pressure, *noise = rng.normal(size=(4 + traits - 1 + more, count))
    has = rng.random((2, count)) < np.array([[0.25], [0.06]])
    fd = 0.95 * own - np.sqrt(1 - 0.95**2) * (age - age.mean()) / age.std()
    log_hazard = np.log(hazard_ratio) * fd + 0.05 * (age - 58) + 0.3 * is_male + 0.6 * site
    log_hazard += 0.5 * smoking + 0.3 * frailty + 0.1 * bmi + 0.2 * pressure + [0.4, 0.6] @ has
    start = np.datetime64("2009-01-01") + DAY * rng.integers(730, size=count)
    rates = 7e-6 * np.exp(log_hazard), 1.5e-5 * np.exp(0.08 * (age - 58) + 0.3 * smoking), 4e-6
    stroke, death, lost = (
        start + DAY * (1 + rng.exponential(1 / rate, count).clip(max=1e5).astype(int))
        for rate in rates
    )
    last = np.minimum(np.minimum(death, lost), np.datetime64("2020-01-01"))

    def with_gaps(values: np.ndarray) -> pa.Array:
        return pa.array(values, mask=rng.random(count) < missing * (0.5 + is_male))

    people = {
        "participant": ids,
        "site": np.array(["north", "south"])[site],
        "age": age,
        "sex": np.array(["female", "male"])[is_male],
        "ethnicity": rng.choice(["white", "asian", "black"], count, p=[0.85, 0.1, 0.05]),
        "smoking": with_gaps(np.array(["never", "former", "current"])[smoking]),
        "bmi": with_gaps((27 + 4 * bmi).round(1)),
        "hypertension": 1 * has[0],
        "diabetes": 1 * has[1],
        "systolic_pressure": with_gaps((138 + 18 * pressure).round()),
        "refraction": with_gaps(rng.normal(-0.3, 2.5, count).round(2)),
        **{f"extra_{n}": with_gaps(noise.pop().round(3)) for n in range(more)},
        "date": start,
        "stroke_date": pa.array(stroke, mask=stroke > last),
        "death_date": pa.array(death, mask=death > last),
        "lost_date": pa.array(lost, mask=lost > last),
    }
    quality = 1 / (1 + np.exp(0.5 * frailty - 0.6))
    tracked = {"smoky": smoking, "sited": 2 * site, "hazy": -frailty}
    tracked |= {f"trait_{n}": 0 for n in range(traits - 4)}
    values = {"fd": 1.5 + (0.05 + 0.02 * site) * fd + 0.03 * site, "quality": quality}
    values |= {name: signal + noise.pop() for name, signal in tracked.items()}
    eyes = {"participant": ids.repeat(2), "eye": np.tile(["left", "right"], count)}
    return pa.table(people), pa.table(eyes | {name: one.repeat(2) for name, one in values.items()})
