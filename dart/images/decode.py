"""Bytes to RGB pixels, by the fastest decoder for each format."""

import io
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import kornia_rs
import numpy as np

from dart.errors import UnreadableError, UnusableImageError, is_shortage
from dart.images import jpeg
from dart.images.pixels import as_rgb, check_size
from dart.images.signatures import has_signature

MAX_BYTES = 2**30
_PILLOW_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM", "GIF", "JPEG2000")
_ORIENTATION = 0x0112
_DEEP_PPM = re.compile(rb"P([56])" + rb"(?:\s|#[^\n]*\n)+(\d+)" * 3 + rb"\s")


def decode(data: bytes, reduction: int = 1) -> np.ndarray:
    """Upright RGB uint8 pixels. The contents decide the format, never the name."""
    if not data:
        raise UnreadableError("the file is empty")
    if not has_signature(data):
        raise UnreadableError("not an image in a supported format")
    if size := jpeg.plain_size(data):
        check_size(*size)
        with _blaming_the_bytes():
            pixels = jpeg.decode(data, *(-(-side // reduction) for side in size))
        return _upright(pixels, _orientation(jpeg.exif(data)))
    if data.startswith(b"\x89PNG"):
        return _upright(_png(data), _orientation(_png_exif(data)))
    if data.startswith((b"II", b"MM")):
        return _tiff(data)
    if (header := _DEEP_PPM.match(data)) and int(header[4]) > 255:
        return _deep_ppm(data, header)
    return _by_pillow(data)


@contextmanager
def _blaming_the_bytes() -> Iterator[None]:
    """Around a library's decoder, and no more, so that a fault of dart's own is not a row."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # each decoder has its own errors, and damaged bytes reach them all
        if isinstance(error, UnusableImageError) or is_shortage(error):
            raise
        cause = re.sub(r" ?<_io\.BytesIO[^>]*>", "", str(error))
        raise UnreadableError(f"damaged or truncated image ({cause})") from error


def _orientation(exif: bytes) -> int:
    if exif:
        from PIL import Image

        with suppress(UnreadableError), _blaming_the_bytes():
            (tags := Image.Exif()).load(exif)
            return tags.get(_ORIENTATION, 1)
    return 1


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.transpose(1, 0, 2)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::down, ::across])


def _png(data: bytes) -> np.ndarray:
    with _blaming_the_bytes():
        width, height = struct.unpack(">II", data[16:24])
        check_size(height, width)
        if data[24:26] == b"\x08\x02":  # 8-bit RGB, as cameras write it: twice as fast as libpng
            return kornia_rs.io.decode_image_png_u8(data, (height, width), "rgb")
        import imagecodecs

        pixels = imagecodecs.png_decode(data)
    return as_rgb(pixels)


def _png_exif(data: bytes) -> bytes:
    start = 8
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"eXIf":
            return data[start + 8 : start + 8 + length]
        start += length + 12
    return b""


def _tiff(data: bytes) -> np.ndarray:
    """The largest page, since the first may be a thumbnail."""
    import tifffile

    with _blaming_the_bytes(), tifffile.TiffFile(io.BytesIO(data)) as file:
        main = [page.aspage() for page in file.pages]
        pages: list[Any] = [*main, *(below for page in main for below in page.pages or ())]
        page = max(pages, key=lambda one: one.imagelength * one.imagewidth)
        check_size(page.imagelength, page.imagewidth)
        bits, colours = page.bitspersample, page.photometric
        is_direct = colours in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.MINISBLACK)
        # Pillow knows every kind of colour, but not nested pages, nor over 8 bits of RGB.
        number = pages.index(page)
        is_own = number >= len(main) or (is_direct and isinstance(bits, int) and bits > 8)
        pixels = page.asarray(maxworkers=1) if is_own else None
        orientation, axes = page.tags.valueof(_ORIENTATION, 1), page.axes
    if pixels is None:
        return _by_pillow(data, number)
    pixels = np.moveaxis(pixels, 0, -1) if axes.startswith("S") else pixels
    return _upright(as_rgb(pixels, _white(bits)), orientation)


def _deep_ppm(data: bytes, header: re.Match[bytes]) -> np.ndarray:
    kind, width, height, white = map(int, header.groups())
    check_size(height, width)
    shape = height, width, 3 if kind == 6 else 1
    with _blaming_the_bytes():
        values = np.frombuffer(data, ">u2", int(np.prod(shape)), header.end())
    return as_rgb(values.reshape(shape).astype(np.uint16), white if white < 2**16 - 1 else None)


def _jpeg_2000(data: bytes) -> np.ndarray | None:
    """None for 8 bits or fewer. Of more, Pillow would keep only the high byte."""
    import imagecodecs

    start = data.find(b"\xff\x4f\xff\x51")  # the code stream, whose header gives the depth
    bits = int.from_bytes(data[start + 42 : start + 43]) % 128 + 1
    if start < 0 or bits <= 8:
        return None
    with _blaming_the_bytes():
        pixels = imagecodecs.jpeg2k_decode(data)
    return as_rgb(pixels, _white(bits))


def _white(bits: int) -> int | None:
    """16 bits and more are a container, which cameras fill with as many as they have."""
    return 2**bits - 1 if bits < 16 else None


def _by_pillow(data: bytes, page: int = 0) -> np.ndarray:
    from PIL import Image, ImageOps

    with _blaming_the_bytes():
        image = Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS)
        image.seek(page)
    check_size(image.height, image.width)
    if image.format == "JPEG2000" and (deep := _jpeg_2000(data)) is not None:
        return deep
    with _blaming_the_bytes():
        if image.format in ("JPEG", "MPO"):
            jpeg.refuse_cut_short(data)
        upright = ImageOps.exif_transpose(image)
        if upright.mode[0] not in "IF":
            upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
    return as_rgb(np.asarray(upright))
