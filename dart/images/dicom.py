"""Ophthalmic DICOM. Of the header, only the patient's identifier, eye and date come out."""

import io
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pydicom
from pydicom import pixels, uid
from pydicom.encaps import get_frame

from dart.errors import UngradableError, UnreadableError, UnusableImageError, is_shortage
from dart.images.pixels import as_rgb, check_size
from dart.tables.identity import EYES, Identity

# Ophthalmic photography, a plain camera, "other", a converted picture, and retired fundoscopy.
_PHOTOGRAPHS = {"OP", "XC", "OT", "SC", "FS", ""}
_ANGIOGRAMS = {"FA", "FFA", "ICG", "ICGA"}
_OTHER_LIGHT = {"AF", "FAF", "IR", "INFRARED", "AUTOFLUORESCENCE"}
_WIDE_FIELD = ("1.2.840.10008.5.1.4.1.1.77.1.5.5", "1.2.840.10008.5.1.4.1.1.77.1.5.6")
_PARTIAL = {
    "RED": "the red channel alone",
    "BLUE": "the blue channel alone",
    "MONTAGE": "a montage",
}
_NOTHING = re.compile(r"|no|none|no contrast|n/?a|null|unknown|0|-", re.IGNORECASE)
# What anonymisers put in every file.
_NO_PATIENT = re.compile(
    r"|anon(ym(ous|i[sz]ed))?|de-?identified|removed|unknown|none|n/?a|0+|x+", re.IGNORECASE
)
# A converter sets the later ones to the day on which it runs.
_DATES = ("AcquisitionDateTime", "AcquisitionDate", "StudyDate", "SeriesDate", "ContentDate")
_MODALITIES = {"OPT": "an OCT scan", "OCT": "an OCT scan", "FA": "an angiogram"}


class Dicom:
    def __init__(self, data: bytes) -> None:
        with _without_names():
            self._file = file = pydicom.dcmread(io.BytesIO(data), force=True)
            side = str(file.get("ImageLaterality") or file.get("Laterality") or "")
            days = (re.match(r"(\d{4})\W?(\d\d)\W?(\d\d)", _text(file, one)) for one in _DATES)
            known = sorted(filter(None, days), key=lambda day: day[1] == "0000")
            patient = _text(file, "PatientID")
            self.identity = Identity(
                None if _NO_PATIENT.fullmatch(patient) else patient,
                EYES.get(side.strip().lower()),
                "-".join(known[0].groups()) if known else None,
            )

    def contents(self) -> bytes | np.ndarray:
        """RGB pixels, or the bytes of a plain JPEG, which can be decoded at a smaller size."""
        with _without_names():
            file = self._file
            if kind := self._other_kind():
                raise UngradableError(f"the DICOM header says that this is {kind}")
            if "PixelData" not in file:
                raise UnreadableError("the DICOM file is truncated or holds no picture")
            check_size(file.Rows, file.Columns)
            syntax = file.file_meta.setdefault(
                "TransferSyntaxUID", uid.ImplicitVRLittleEndian
            ).value
            colours = file.PhotometricInterpretation
            if syntax == uid.JPEGBaseline8Bit and colours.startswith(("YBR_FULL", "MONOCHROME2")):
                return self._frame()
            values = self._values(syntax)
            white = 2**file.BitsStored - 1
            if colours == "PALETTE COLOR":
                values, white = pixels.apply_color_lut(values, file), 2**16 - 1
        values = white - values if colours == "MONOCHROME1" else values
        # A converter states 16 bits for whatever it was given, so 12 or fewer are taken as such.
        return as_rgb(values, None if white >= 2**16 - 1 and values.max() < 2**12 else white)

    def _other_kind(self) -> str | None:
        file = self._file
        modality = str(file.get("Modality") or "").strip().upper()
        types = set(re.findall(r"\w+", str(file.get("ImageType") or "").upper()))
        if modality not in _PHOTOGRAPHS:
            code = modality if re.fullmatch("[A-Z]{2,4}", modality) else "unknown"
            return f"{_MODALITIES.get(code, 'no fundus photograph')} (modality {code})"
        agent = not _NOTHING.fullmatch(_text(file, "ContrastBolusAgent"))
        if types & _ANGIOGRAMS or agent or file.get("ContrastBolusAgentSequence"):
            return "an angiogram"
        if types & _OTHER_LIGHT:
            return "an infrared or autofluorescence image"
        if file.get("SOPClassUID") in _WIDE_FIELD:
            return "a wide-field picture"
        # RED FREE is the green channel, which shows the vessels best.
        if partial := _PARTIAL.keys() & types - ({"RED"} if "FREE" in types else set()):
            return _PARTIAL[min(partial)]
        return "a series of frames" if int(file.get("NumberOfFrames") or 1) > 1 else None

    def _frame(self) -> bytes:
        return get_frame(self._file.PixelData, 0, number_of_frames=1)

    def _values(self, syntax: Any) -> np.ndarray:
        """pydicom's own decoders for these need further packages, or stop at 8 bits."""
        import imagecodecs

        if syntax in uid.JPEG2000TransferSyntaxes:
            values = imagecodecs.jpeg2k_decode(self._frame())
        elif syntax in uid.JPEGLSTransferSyntaxes:
            values = imagecodecs.jpegls_decode(self._frame())
        elif syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1):
            values = imagecodecs.jpeg8_decode(self._frame())
        elif syntax == uid.JPEGExtended12Bit:
            return imagecodecs.jpeg8_decode(self._frame())
        else:
            return pixels.pixel_array(self._file)
        if self._file.PhotometricInterpretation == "YBR_FULL":
            return pixels.convert_color_space(values, "YBR_FULL", "RGB")
        return values


def _text(file: pydicom.Dataset, name: str) -> str:
    return str(file.get(name) or "").strip()


@contextmanager
def _without_names() -> Iterator[None]:
    """pydicom quotes the header's values in its errors, warnings and log."""
    logging.getLogger("pydicom").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        if isinstance(error, UnusableImageError):
            raise
        if is_shortage(error):
            raise MemoryError from None
        raise UnreadableError(f"damaged or truncated DICOM ({type(error).__name__})") from None
