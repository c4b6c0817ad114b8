"""Arrays of any depth and layout to RGB bytes."""

from typing import Any

import numpy as np

from dart.errors import UnreadableError

MAX_PIXELS = 100_000_000
_UNDERSHOOT = 0.2
_INDIRECT = ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV")


def as_array(image: Any) -> np.ndarray:
    """A Pillow image may hold palette numbers or inks, which are not colours."""
    return np.asarray(image.convert("RGB") if getattr(image, "mode", "") in _INDIRECT else image)


def check_range(pixels: np.ndarray) -> None:
    """Interpolation undershoots a little. More is a picture standardised for some network."""
    if pixels.dtype.kind in "if" and pixels.size:
        low, high = (one.reduce(pixels, axis=None) for one in (np.fmin, np.fmax))
        if -np.inf < low < -_UNDERSHOOT * max(0, high):
            raise UnreadableError(f"pixels run from 0 to 1, or to 255 or more, not from {low:.2g}")


def as_rgb(image: Any, white: int | None = None) -> np.ndarray:
    """RGB uint8 from grey, RGB or RGBA values: integers of any depth, or floats.

    `white` is the largest value that a file's header allows.
    """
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
    check_range(pixels)
    colour = _to_bytes(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1], white)
    if pixels.shape[2] in (2, 4):
        opaque = pixels[..., -1:] > 0
        colour = colour * opaque if opaque.any() else colour
    return np.ascontiguousarray(np.broadcast_to(colour, (*colour.shape[:2], 3)))


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise UnreadableError(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def _to_bytes(values: np.ndarray, white: float | None) -> np.ndarray:
    if values.dtype == np.uint8 and white in (None, 255):
        return values
    if values.dtype == np.uint16 and values.size > 2**16:  # a table needs no copy in floats
        return _to_bytes(np.arange(2**16), white or _white_of(values))[values]
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    return np.clip(values * (255 / (white or _white_of(values))) + 0.5, 0, 255).astype(np.uint8)


def _white_of(values: np.ndarray) -> int:
    """Cameras put 10 to 14 bits in a 16-bit file, so the depth in use comes from the values."""
    peak = float(values.max())
    usual = float(np.quantile(values[::4, ::4], 0.999))
    if peak > 8 * usual > 8 * 255:  # a hot pixel or a mark, far above the picture itself
        peak = float(values.max(where=values <= 2 * usual, initial=0))
    return 1 if peak <= 1.5 else 2 ** max(8, int(peak).bit_length()) - 1
