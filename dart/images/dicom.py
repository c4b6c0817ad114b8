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

from dart.errors import UngradableError, UnreadableError, UnusableImageError
from dart.images.pixels import as_rgb, check_size
from dart.tables.identity import EYES, Identity

# Ophthalmic photography, a plain camera, "other", and the retired code for fundoscopy.
_PHOTOGRAPHS = {"OP", "XC", "OT", "FS", ""}
_ANGIOGRAMS = {"FA", "FFA", "ICG", "ICGA"}
_OTHER_LIGHT = {"AF", "FAF", "IR", "INFRARED", "AUTOFLUORESCENCE"}
_MODALITIES = {"OPT": "an OCT scan", "OCT": "an OCT scan", "FA": "an angiogram"}


class Dicom:
    def __init__(self, data: bytes) -> None:
        with _without_names():
            self._file = file = pydicom.dcmread(io.BytesIO(data), force=True)
            side = str(file.get("ImageLaterality") or file.get("Laterality") or "")
            day = str(file.get("StudyDate") or file.get("ContentDate") or "")
            date = re.fullmatch(r"(\d{4})\W?(\d\d)\W?(\d\d)", day.strip())
            self.identity = Identity(
                str(file.get("PatientID") or "").strip() or None,
                EYES.get(side.strip().lower()),
                "-".join(date.groups()) if date else None,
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
                return get_frame(file.PixelData, 0)
            values = self._values(syntax)
            if colours == "PALETTE COLOR":
                values = pixels.apply_color_lut(values, file)
            return as_rgb(2**file.BitsStored - 1 - values if colours == "MONOCHROME1" else values)

    def _other_kind(self) -> str | None:
        file = self._file
        modality = str(file.get("Modality") or "").strip().upper()
        types = set(re.findall(r"\w+", str(file.get("ImageType") or "").upper()))
        if modality not in _PHOTOGRAPHS:
            code = modality if re.fullmatch("[A-Z]{2,4}", modality) else "unknown"
            return f"{_MODALITIES.get(code, 'no fundus photograph')} (modality {code})"
        if (
            types & _ANGIOGRAMS
            or file.get("ContrastBolusAgentSequence")
            or file.get("ContrastBolusAgent")
        ):
            return "an angiogram"
        if types & _OTHER_LIGHT:
            return "an infrared or autofluorescence image"
        return "a series of frames" if int(file.get("NumberOfFrames") or 1) > 1 else None

    def _values(self, syntax: Any) -> np.ndarray:
        """pydicom's own decoders for these three need further packages."""
        if syntax in (*uid.JPEGLSTransferSyntaxes, uid.JPEGLossless, uid.JPEGLosslessSV1):
            import imagecodecs

            frame, is_ls = get_frame(self._file.PixelData, 0), syntax in uid.JPEGLSTransferSyntaxes
            values = imagecodecs.jpegls_decode(frame) if is_ls else imagecodecs.jpeg8_decode(frame)
            if self._file.PhotometricInterpretation == "YBR_FULL":
                return pixels.convert_color_space(values, "YBR_FULL", "RGB")
            return values
        return pixels.pixel_array(self._file)


@contextmanager
def _without_names() -> Iterator[None]:
    """pydicom quotes the header's values in its errors, warnings and log."""
    logging.getLogger("pydicom").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnusableImageError:
        raise
    except Exception as error:
        raise UnreadableError(f"damaged or truncated DICOM ({type(error).__name__})") from None
