"""Bytes to RGB pixels, by the fastest decoder for each format."""

import io
import re
import struct
import warnings

import kornia_rs
import numpy as np
import simplejpeg

from dart.errors import UnreadableError
from dart.images.pixels import as_rgb, check_size
from dart.images.signatures import has_signature

MAX_BYTES = 2**30
_PILLOW_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM", "GIF", "JPEG2000")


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
            return _png(data, size)
        return _any_format(data)
    except UnreadableError:
        raise
    except Exception as error:  # each decoder has its own errors, and damaged bytes reach them all
        cause = re.sub(r" ?<_io\.BytesIO[^>]*>", "", str(error))
        raise UnreadableError(f"damaged or truncated image ({cause})") from error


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


def _png(data: bytes, size: tuple[int, int]) -> np.ndarray:
    if data[24:26] == b"\x08\x02":  # 8-bit RGB, as cameras write it: twice as fast as libpng
        return kornia_rs.io.decode_image_png_u8(data, size, "rgb")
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
