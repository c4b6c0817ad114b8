"""Pictures are read as their headers say."""

import io

import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from pydicom import encaps, uid

from dart.errors import UngradableError, UnreadableError
from dart.images.photograph import Photograph
from tests.support import dicom, encode

TWELVE_BITS = {"BitsStored": 12, "HighBit": 11}
WIDE_FIELD = uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage


@pytest.fixture(scope="module")
def small(retina):
    return cv2.resize(retina, (320, 320), interpolation=cv2.INTER_AREA)[16:-16]


def deep(image, white=4095):
    return np.rint(image * (white / 255)).astype(np.uint16)


def ppm(values, white):
    return (
        b"P6\n# camera\n%d %d\n%d\n" % (*values.shape[1::-1], white)
        + values.astype(">u2").tobytes()
    )


def tiff(*pages):
    with tifffile.TiffWriter(buffer := io.BytesIO()) as file:
        for pixels, options in pages:
            file.write(pixels, photometric="rgb", **options)
    return buffer.getvalue()


def turned_png(image):
    (exif := Image.Exif())[0x0112] = 6
    return encode(np.rot90(image), exif=exif)


def in_fragments(image):
    frame = encode(image, "JPEG", quality=97)
    file = pydicom.dcmread(
        io.BytesIO(
            dicom(image, uid.JPEGBaseline8Bit, frame, PhotometricInterpretation="YBR_FULL_422")
        )
    )
    file.PixelData = encaps.encapsulate([frame], fragments_per_frame=4, has_bot=False)
    file.save_as(buffer := io.BytesIO())
    return buffer.getvalue()


def padded(data):
    place = data.index(b"\xff\xdb")
    return data[:place] + bytes(6) + data[place:]


FORMS = {
    "12 bits in a 16-bit ppm": lambda image: ppm(deep(image), 65535),
    "12 bits in a 16-bit jpeg 2000": lambda image: imagecodecs.jpeg2k_encode(
        deep(image), 0, codecformat="jp2"
    ),
    "turned png": turned_png,
    "turned 16-bit tiff": lambda image: tiff(
        (deep(np.rot90(image), 65535), {"extratags": [(274, "H", 1, 6)]})
    ),
    "turned 8-bit tiff": lambda image: tiff((np.rot90(image), {"extratags": [(274, "H", 1, 6)]})),
    "planar 16-bit tiff": lambda image: tiff(
        (deep(np.moveaxis(image, 2, 0), 65535), {"planarconfig": "separate"})
    ),
    "thumbnail first": lambda image: tiff((image[::4, ::4], {}), (image, {})),
    "thumbnail first, 16 bits": lambda image: tiff((image[::4, ::4], {}), (deep(image), {})),
    "page under its thumbnail": lambda image: tiff((image[::4, ::4], {"subifds": 1}), (image, {})),
    "padded header": lambda image: padded(encode(image, "JPEG", quality=97)),
    "padded scan": lambda image: encode(image, "JPEG", quality=97)[:-2] + bytes(40) + b"\xff\xd9",
    "fragments": in_fragments,
    "12-bit jpeg": lambda image: dicom(
        deep(image),
        uid.JPEGExtended12Bit,
        imagecodecs.jpeg8_encode(deep(image), 97, bitspersample=12),
        PhotometricInterpretation="YBR_FULL_422",
        **TWELVE_BITS,
    ),
    "16-bit jpeg 2000": lambda image: dicom(
        deep(image),
        uid.JPEG2000Lossless,
        imagecodecs.jpeg2k_encode(deep(image, 65535), 0, codecformat="j2k"),
    ),
    "htj2k": lambda image: dicom(
        image, uid.HTJ2KLossless, imagecodecs.htj2k_encode(image, reversible=True)
    ),
    "no contrast": lambda image: dicom(image, ContrastBolusAgent="NONE"),
    "secondary capture": lambda image: dicom(image, Modality="SC"),
    "red-free": lambda image: dicom(image, ImageType=["ORIGINAL", "PRIMARY", "", "RED FREE"]),
}
STATING_TWELVE_BITS = {
    "dicom": lambda values: dicom(values, **TWELVE_BITS),
    "ppm": lambda values: ppm(values, 4095),
    "jpeg 2000": lambda values: imagecodecs.jpeg2k_encode(
        values, 0, codecformat="jp2", bitspersample=12
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pixels(small, form):
    assert np.abs(Photograph(bytes(FORMS[form](small))).pixels().astype(int) - small).mean() < 1.5


@pytest.mark.parametrize("form", STATING_TWELVE_BITS)
@pytest.mark.parametrize("corner", [0, 255])
def test_a_dark_picture_keeps_its_stated_depth(small, form, corner):
    (dark := small // 5)[0, 0] = corner
    assert np.array_equal(Photograph(bytes(STATING_TWELVE_BITS[form](deep(dark)))).pixels(), dark)


def test_a_hot_pixel_does_not_darken_a_picture_of_unstated_depth(small):
    (values := deep(small))[0, 0] = 65535
    assert np.array_equal(Photograph(imagecodecs.png_encode(values)).pixels()[1:], small[1:])


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
@pytest.mark.parametrize(
    "header", [bytes, padded, lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\7")]
)
def test_a_cut_jpeg_is_unreadable_whatever_else_is_odd(small, mode, header):
    data = header(encode(Image.fromarray(small).convert(mode), "JPEG"))
    assert Photograph(data).pixels().shape == small.shape
    with pytest.raises(UnreadableError):
        Photograph(data[: 2 * len(data) // 3] + b"\xff\xd9").pixels()


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        *(
            ({"ImageType": ["DERIVED", "PRIMARY", "", kind]}, kind.lower())
            for kind in ("RED", "BLUE", "MONTAGE")
        ),
        ({"SOPClassUID": WIDE_FIELD}, "wide-field"),
    ],
)
def test_other_kinds_of_dicom_are_ungradable(small, header, reason):
    with pytest.raises(UngradableError, match=reason):
        Photograph(dicom(small, **header)).pixels()


def test_the_visit_is_the_day_of_acquisition(small):
    data = dicom(small, AcquisitionDateTime="20120514101500", ContentDate="20270104")
    assert Photograph(data).identity.visit == "2012-05-14"
