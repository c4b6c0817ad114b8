"""JPEG by libjpeg-turbo, which is strict: a file that it warns of is damaged."""

import re

import numpy as np
import simplejpeg

_START_OF_SCAN, _JFIF, _EXIF, _SEQUENTIAL = 0xDA, 0xE0, 0xE1, (0xC0, 0xC1)
_MARKER = re.compile(rb"\xff[^\0\xff]")
# Padding after a scan leaves the pixels whole.
_PADDING = re.compile("extraneous bytes before marker 0x(d9|c4|da)")


def reduction(size: tuple[int, int] | None, shortest_side: float) -> int:
    """The largest factor by which a plain JPEG decodes faster and keeps `shortest_side` pixels."""
    return next((k for k in (8, 4, 2) if size and min(size) / k >= shortest_side), 1)


def plain_size(data: bytes) -> tuple[int, int] | None:
    """Height and width, if the fast decoder gives this file's colours."""
    if not data.startswith(b"\xff\xd8"):
        return None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data, strict=False)
    except ValueError, KeyError:
        return None
    return (height, width) if colours in ("YCbCr", "Gray", "RGB") else None


def decode(data: bytes, height: int, width: int) -> np.ndarray:
    """At no less than that size. Raises ValueError for a damaged file."""
    try:
        return simplejpeg.decode_jpeg(data, min_height=height, min_width=width)
    except ValueError:
        # Some cameras pad or misnumber a header. Only the first fault is ever reported, so the
        # header is mended and the rest is judged again.
        data = _with_clean_header(data)
    try:
        return simplejpeg.decode_jpeg(data, min_height=height, min_width=width)
    except ValueError as fault:
        if not _PADDING.search(str(fault)):
            raise
    return simplejpeg.decode_jpeg(data, min_height=height, min_width=width, strict=False)


def refuse_cut_short(data: bytes) -> None:
    """For a file that another decoder reads, which would fill what is missing with grey."""
    try:
        simplejpeg.decode_jpeg(_with_clean_header(data), "CMYK", min_height=1, min_width=1)
    except (ValueError, KeyError) as fault:
        if "premature" in str(fault).lower():
            raise


def exif(data: bytes) -> bytes:
    found = (data[start + 4 : end] for kind, start, end in _segments(data) if kind == _EXIF)
    return next((one for one in found if one.startswith(b"Exif\0")), b"")


def _segments(data: bytes) -> list[tuple[int, int, int]]:
    """The kind, start and end of each, up to the first scan's header."""
    found, end = [], 2
    while match := _MARKER.search(data, end):
        kind, start = match[0][1], match.start()
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        found.append((kind, start, end))
        if kind == _START_OF_SCAN:
            break
    return found


def _with_clean_header(data: bytes) -> bytes:
    segments, pieces = _segments(data), [data[:2]]
    is_sequential = any(kind in _SEQUENTIAL for kind, _, _ in segments)
    for kind, start, end in segments:
        piece = data[start:end]
        if kind == _JFIF and piece[4:9] == b"JFIF\0":
            piece = piece[:9] + b"\1" + piece[10:]  # the only major version
        if kind == _START_OF_SCAN:
            every_frequency = b"\0\x3f\0" if is_sequential else piece[-3:]
            piece = piece[:-3] + every_frequency + data[end:]
        pieces.append(piece)
    return b"".join(pieces)
