"""Benchmark files in UK Biobank's frame of 2048 x 1536."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from dart.images.crop import disc
from dart.images.photograph import Photograph
from dart.images.synthetic import synthesise

_WIDTH, _HEIGHT, _DIAMETER = 2048, 1536, 1400
_DISTINCT = 20


def write_files(folder: Path, originals: Path | None, count: int) -> dict[str, list[Path]]:
    """`count` files of each format, from a folder of large photographs or else synthetic."""
    sources = sorted(originals.iterdir())[:_DISTINCT] if originals else range(_DISTINCT)
    frames = [_frame(source, seed) for seed, source in enumerate(sources)]
    written = {}
    for name, suffix, options in ("JPEG", "jpg", {"quality": 92}), ("PNG", "png", {}):
        (folder / name).mkdir()
        written[name] = paths = [folder / name / f"{n}_left.{suffix}" for n in range(count)]
        for number, path in enumerate(paths):
            if number < len(frames):
                frames[number].save(path, **options)
            else:
                shutil.copy(paths[number % len(frames)], path)
    return written


def _frame(source: Path | int, seed: int) -> Image.Image:
    if isinstance(source, Path):
        retina = Photograph(source.read_bytes()).crop(_DIAMETER)
    else:
        retina, _ = synthesise(seed, size=_DIAMETER)
    # An original that was once a JPEG has lost its sensor noise, and would decode too fast.
    noise = np.random.default_rng(seed).normal(0, 1, retina.shape) * disc(_DIAMETER)[..., None]
    frame = Image.new("RGB", (_WIDTH, _HEIGHT))
    corner = (_WIDTH - _DIAMETER) // 2, (_HEIGHT - _DIAMETER) // 2
    frame.paste(Image.fromarray(np.clip(retina + noise + 0.5, 0, 255).astype(np.uint8)), corner)
    return frame
