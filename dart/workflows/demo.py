"""`dart demo`: the main job, on photographs that need no download."""

import csv
import io
from importlib import resources

import numpy as np
import simplejpeg

from dart.errors import InputError
from dart.images.synthetic import synthesise
from dart.metrics import pearson
from dart.settings.scoring import Score
from dart.settings.study import Demo
from dart.storage import files
from dart.storage.tables import read_table
from dart.workflows import score

_REAL = "images/real_left.jpg"


def run(settings: Demo) -> str:
    out = files.absolute(settings.out)
    manifest, scores = files.join(out, "demo_images.csv"), files.join(out, "scores.csv")
    is_ours = files.exists(manifest)
    if not (is_ours or settings.overwrite) and any(files.store(out).walk(out)):
        raise InputError(f"{out} holds other files: choose an empty folder, or pass --overwrite")
    branching = np.linspace(0, 1, settings.count)
    eyes = [("left", "right")[number % 2] for number in range(settings.count)]
    names = [f"images/synthetic{n // 2 + 1:03}_{eye}.jpg" for n, eye in enumerate(eyes)]
    text = io.StringIO()
    rows = zip(names, branching.round(3), strict=True)
    csv.writer(text).writerows([("path", "branching"), *rows, (_REAL, "")])
    files.write(manifest, text.getvalue().encode())
    for number, (name, eye) in enumerate(zip(names, eyes, strict=True)):
        image, _ = synthesise(settings.seed * 100_000 + number, branching[number], eye=eye)
        files.write(files.join(out, name), simplejpeg.encode_jpeg(np.ascontiguousarray(image), 92))
    # By Mikael Häggström (2014), who put it in the public domain.
    files.write(
        files.join(out, _REAL), (resources.files("skimage") / "data/retina.jpg").read_bytes()
    )

    job = {"images": manifest, "out": scores, "add": "measured", "overwrite": settings.overwrite}
    summary = score.run(Score.parse(job))
    table = read_table(scores, "path")
    columns = [table.numbers(name) for name in ("fd", "fd_measured", "vessel_density")]
    lines = [f"{'':32}{'branching':>10}{'fd':>8}{'fd_measured':>13}{'vessel_density':>16}"]
    for row in (0, settings.count // 2, settings.count - 1, settings.count):
        fd, measured, density = (column[row] for column in columns)
        known = f"{branching[row]:.2f}" if row < settings.count else ""
        lines.append(
            f"{[*names, _REAL][row]:32}{known:>10}{fd:8.3f}{measured:13.3f}{density:16.3f}"
        )
    r = pearson(branching, columns[0][:-1])
    return "\n".join(
        [*lines, f"On the synthetic images, fd follows branching at r = {r:.2f}.", str(summary)]
    )
