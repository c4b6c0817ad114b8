"""Which files are images, by their names or their first bytes."""

import re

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


def has_signature(start: bytes) -> bool:
    return _SIGNATURE.match(start) is not None or is_dicom(start)


def is_dicom(start: bytes) -> bool:
    return _DICOM.match(start) is not None
