"""Benchmark files in UK Biobank's frame of 2048 x 1536."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from dart.images.crop import disc
from dart.images.photograph import Photograph
from dart.images.synthetic import synthesise
from dart.resources import in_threads

_FILLED = 1400 / 1536  # of the frame's height, by the retina
_DISTINCT = 20


def write_files(folder: Path, originals: Path | None, count: int) -> dict[str, list[Path]]:
    """`count` files of each format, from a folder of large photographs or else synthetic."""
    sources = sorted(originals.iterdir())[:_DISTINCT] if originals else range(_DISTINCT)
    frames = in_threads(frame_of, sources[:count], range(count))
    written = {}
    for name, suffix, options in ("JPEG", "jpg", {"quality": 92}), ("PNG", "png", {}):
        (folder / name).mkdir()
        written[name] = paths = [folder / name / f"{n}_left.{suffix}" for n in range(count)]
        for number, path in enumerate(paths):
            if number < len(frames):
                frames[number].save(path, **options)
            else:
                os.link(paths[number % len(frames)], path)
    return written


def frame_of(source: Path | int, seed: int, width: int = 2048, height: int = 1536) -> Image.Image:
    diameter = round(_FILLED * height)
    if isinstance(source, Path):
        retina = Photograph(source.read_bytes()).crop(diameter)
    else:
        retina, _ = synthesise(seed, size=diameter)
    # An original that was once a JPEG has lost its sensor noise, and would decode too fast.
    noise = np.random.default_rng(seed).normal(0, 1, retina.shape) * disc(diameter)[..., None]
    frame = Image.new("RGB", (width, height))
    corner = (width - diameter) // 2, (height - diameter) // 2
    frame.paste(Image.fromarray(np.clip(retina + noise + 0.5, 0, 255).astype(np.uint8)), corner)
    return frame
