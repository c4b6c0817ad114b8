"""Bytes to RGB pixels, by the fastest decoder for each format."""

import io
import re
import struct
import warnings
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import simplejpeg

from dart.errors import UnreadableError

MAX_PIXELS = 100_000_000
MAX_BYTES = 2**30
PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp"),
    *(".ppm", ".pgm", ".gif", ".jp2"),
)
SUFFIXES = (*PICTURE_SUFFIXES, ".dcm", ".dicom")
SIGNATURE_LENGTH = 132
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|II[*+]\0|MM\0[*+]|BM.{4}\0\0\0\0|RIFF.{4}WEBP|P[56]\s+[#\d]|GIF8[79]a"
    rb"|\0\0\0\x0cjP  ",
    re.DOTALL,
)
# With the standard preamble, or starting at once with the first element of a header.
_DICOM = re.compile(
    rb".{128}DICM|\x02\0\0\0UL\x04\0|\x08\0[\0\x05\x08\x16]\0(UL|CS|UI|.\0\0\0)", re.DOTALL
)
_INDIRECT = ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV")
_PILLOW_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM", "GIF", "JPEG2000")


def has_signature(start: bytes) -> bool:
    return _SIGNATURE.match(start) is not None or is_dicom(start)


def is_dicom(start: bytes) -> bool:
    return _DICOM.match(start) is not None


def jpeg_reduction(size: tuple[int, int] | None, shortest_side: float) -> int:
    """The largest factor by which a plain JPEG decodes faster and keeps `shortest_side` pixels."""
    return next((k for k in (8, 4, 2) if size and min(size) / k >= shortest_side), 1)


def decode(data: bytes, reduction: int = 1) -> np.ndarray:
    """Upright RGB uint8 pixels. The contents decide the format, never the name."""
    if not data:
        raise UnreadableError("the file is empty")
    if not has_signature(data):
        raise UnreadableError("not an image in a supported format")
    try:
        if size := plain_jpeg_size(data):
            return _jpeg(data, *size, reduction)
        if size := _plain_png_size(data):
            check_size(*size)
            return _png(data)
        return _any_format(data)
    except UnreadableError:
        raise
    except Exception as error:  # each decoder has its own errors, and damaged bytes reach them all
        cause = re.sub(r" ?<_io\.BytesIO[^>]*>", "", str(error))
        raise UnreadableError(f"damaged or truncated image ({cause})") from error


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
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    # Cameras put 10 to 14 bits in a 16-bit file, so the depth in use comes from the values.
    peak = float(values.max())
    white = 1 if peak <= 1.5 else 2 ** max(8, int(peak).bit_length()) - 1
    return np.clip(values * (255 / white) + 0.5, 0, 255).astype(np.uint8)


def plain_jpeg_size(data: bytes) -> tuple[int, int] | None:
    """Height and width, if the fast decoder takes this file."""
    if not data.startswith(b"\xff\xd8"):
        return None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data, strict=False)
    except (ValueError, KeyError):
        return None
    return (height, width) if colours in ("YCbCr", "Gray", "RGB") else None


def _jpeg(data: bytes, height: int, width: int, reduction: int) -> np.ndarray:
    check_size(height, width)
    try:
        pixels = simplejpeg.decode_jpeg(
            data, min_height=-(-height // reduction), min_width=-(-width // reduction)
        )
    except ValueError as warning:
        # Some cameras pad their files or misnumber a header, and the pixels are still whole.
        if not re.search("extraneous bytes|Invalid SOS|unknown JFIF", str(warning)):
            raise
        return _any_format(data)
    return _upright(pixels, data) if b"Exif\0\0" in data[:65536] else pixels


def _upright(pixels: np.ndarray, data: bytes) -> np.ndarray:
    from PIL import ExifTags, JpegImagePlugin

    with warnings.catch_warnings(action="ignore"):
        exif = JpegImagePlugin.JpegImageFile(io.BytesIO(data)).getexif()
    orientation = exif.get(ExifTags.Base.Orientation, 1)
    if orientation in (5, 6, 7, 8):
        pixels = pixels.transpose(1, 0, 2)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::down, ::across])


def _plain_png_size(data: bytes) -> tuple[int, int] | None:
    if not data.startswith(b"\x89PNG"):
        return None
    width, height = struct.unpack(">II", data[16:24])
    return height, width


@cache
def has_wuffs() -> bool:
    return find_spec("pywuffs") is not None


def _png(data: bytes) -> np.ndarray:
    if has_wuffs() and data[24:26] == b"\x08\x02":  # 8-bit RGB, as cameras write it
        from pywuffs import PixelFormat, aux

        config = aux.ImageDecoderConfig()
        config.pixel_format = PixelFormat.RGB
        result = aux.ImageDecoder(config).decode(data)
        if result.error_message:
            raise ValueError(result.error_message)
        return result.pixbuf
    import imagecodecs

    return as_rgb(imagecodecs.png_decode(data))


def _any_format(data: bytes) -> np.ndarray:
    from PIL import Image, ImageOps

    with warnings.catch_warnings(action="ignore"):
        image = Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS)
        check_size(image.height, image.width)
        if image.format == "TIFF" and image.mode == "RGB" and image.tag_v2[258][0] > 8:  # type: ignore[attr-defined]
            import imagecodecs  # Pillow would keep only the high byte of each sample

            pixels = imagecodecs.tiff_decode(data)
            return as_rgb(np.moveaxis(pixels, 0, 2) if len(pixels) == 3 else pixels)
        upright = ImageOps.exif_transpose(image)
    if upright.mode[0] not in "IF":
        upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
    return as_rgb(np.asarray(upright))
