"""`dart demo`: a whole study, on a cohort that needs no download."""

from importlib import resources
from typing import Any

import numpy as np
import pyarrow as pa
import simplejpeg

from dart.cohorts.synthetic import synthesise_table
from dart.errors import InputError
from dart.images.synthetic import synthesise
from dart.metrics import pearson
from dart.resources import in_threads
from dart.scoring.stored import ScoreTable
from dart.settings.cohort import Cohort
from dart.settings.scoring import Score
from dart.settings.study import Demo, Tune
from dart.storage import files
from dart.tables import export
from dart.workflows import cohort, score, tune

_REAL = "images/real_left.jpg"
_FEWEST_FOR_STUDY = 120
_SIDE = 512
_NOTE = (
    "Synthetic cohort. Its photographs are drawn and its strokes are simulated, with more of them "
    "where the vessels branch less. These figures say nothing about real people."
)


def run(settings: Demo) -> str:
    out = files.absolute(settings.out)
    manifest, scores = files.join(out, "demo_images.csv"), files.join(out, "scores.csv")
    if not (files.exists(manifest) or settings.overwrite) and any(files.walk(out)):
        raise InputError(f"{out} holds other files: choose an empty folder, or pass --overwrite")
    people = [f"synthetic{n + 1:03}" for n in range(-(-settings.count // 2))]
    branching = np.linspace(0, 1, len(people))
    _draw(out, manifest, people, branching, settings)
    always: dict[str, Any] = {"overwrite": True}  # the folder is the demo's own
    job: dict[str, Any] = {
        "images": manifest,
        "out": scores,
        "add": ["measured", "embedding"],
        "ray": "off",
    }
    scored = score.run(Score.parse(job | always | {"report": files.join(out, "scores.html")}))
    r = pearson(branching.repeat(2)[: settings.count], ScoreTable(scores).numbers(["fd"])[:-1, 0])
    lines = [
        _NOTE,
        "",
        str(scored),
        f"On the synthetic images, fd follows branching at r = {r:.2f}.",
    ]
    if settings.count < _FEWEST_FOR_STUDY:
        return "\n".join([*lines, f"The study needs --count {_FEWEST_FOR_STUDY} or more."])

    table, sets = files.join(out, "synthetic_participants.csv"), files.join(out, "cohort")
    export.write(table, synthesise_table(people, 0.7 * (1 - branching) ** 2 + 0.02, settings.seed))
    always["seed"] = settings.seed
    job = {"table": table, "out": sets, "scores": scores, "ratio": 2}
    lines += ["", cohort.run(Cohort.parse(job | always))]
    job = {
        "cohort": sets,
        "scores": scores,
        "out": files.join(out, "study"),
        "trials": 8,
        "note": _NOTE,
    }
    return "\n".join(
        [
            *lines,
            "",
            tune.run(Tune.parse(job | always | {"features": ["embedding+traits", "traits"]})),
        ]
    )


def _draw(
    out: str, manifest: str, people: list[str], branching: np.ndarray, settings: Demo
) -> None:
    names = [f"images/{person}_{eye}.jpg" for person in people for eye in ("left", "right")][
        : settings.count
    ]
    known = branching.repeat(2)[: settings.count]
    export.write(
        manifest, pa.table({"path": [*names, _REAL], "branching": [*known.round(3), None]})
    )

    def draw(number: int) -> None:
        eye = ("left", "right")[number % 2]
        image, _ = synthesise(settings.seed * 100_000 + number, known[number], _SIDE, eye)
        files.write(
            files.join(out, names[number]), simplejpeg.encode_jpeg(np.ascontiguousarray(image), 92)
        )

    in_threads(draw, range(settings.count))
    # By Mikael Häggström (2014), who put it in the public domain.
    files.write(
        files.join(out, _REAL), (resources.files("skimage") / "data/retina.jpg").read_bytes()
    )
