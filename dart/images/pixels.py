"""Arrays of any depth and layout to RGB bytes."""

from typing import Any

import numpy as np

from dart.errors import UnreadableError

MAX_PIXELS = 100_000_000
_INDIRECT = ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV")


def as_array(image: Any) -> np.ndarray:
    """A Pillow image may hold palette numbers or inks, which are not colours."""
    return np.asarray(image.convert("RGB") if getattr(image, "mode", "") in _INDIRECT else image)


def as_rgb(image: Any) -> np.ndarray:
    """RGB uint8 from grey, RGB or RGBA values: integers of any depth, or floats."""
    pixels = as_array(image)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if (
        pixels.ndim != 3
        or pixels.shape[2] > 4
        or not pixels.size
        or pixels.dtype.kind not in "buif"
    ):
        raise UnreadableError(f"an image has shape (height, width, 3), not {pixels.shape}")
    check_size(*pixels.shape[:2])
    colour = _to_bytes(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1])
    if pixels.shape[2] in (2, 4):
        opaque = pixels[..., -1:] > 0
        colour = colour * opaque if opaque.any() else colour
    return np.ascontiguousarray(np.broadcast_to(colour, (*colour.shape[:2], 3)))


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise UnreadableError(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def _to_bytes(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    if values.dtype == np.uint16 and values.size > 2**16:  # a table needs no copy in floats
        return _to_bytes(np.arange(int(values.max()) + 1))[values]
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    # Cameras put 10 to 14 bits in a 16-bit file, so the depth in use comes from the values.
    peak = float(values.max())
    white = 1 if peak <= 1.5 else 2 ** max(8, int(peak).bit_length()) - 1
    return np.clip(values * (255 / white) + 0.5, 0, 255).astype(np.uint8)
