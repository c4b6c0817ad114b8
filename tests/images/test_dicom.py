import cv2
import imagecodecs
import numpy as np
import pyarrow.parquet as pq
import pytest
from pydicom import Dataset, uid

import dart
from dart.images.photograph import Photograph
from tests.support import dicom, encode

YBR = {"PhotometricInterpretation": "YBR_FULL_422"}
SYNTAXES = {
    "explicit": dicom,
    "implicit": lambda image: dicom(image, uid.ImplicitVRLittleEndian),
    "deflated": lambda image: dicom(image, uid.DeflatedExplicitVRLittleEndian),
    "no preamble": lambda image: dicom(image)[132:],
    "16 bits": lambda image: dicom(image * np.uint16(257)),
    "run lengths": lambda image: dicom(image, uid.RLELossless),
    "jpeg": lambda image: dicom(
        image, uid.JPEGBaseline8Bit, encode(image, "JPEG", quality=97), **YBR
    ),
    "jpeg in rgb": lambda image: dicom(
        image, uid.JPEGBaseline8Bit, encode(image, "JPEG", quality=97, keep_rgb=True)
    ),
    "lossless jpeg": lambda image: dicom(
        image, uid.JPEGLosslessSV1, imagecodecs.jpeg8_encode(image, lossless=True)
    ),
    "jpeg-ls": lambda image: dicom(image, uid.JPEGLSLossless, imagecodecs.jpegls_encode(image)),
    "jpeg 2000": lambda image: dicom(
        image, uid.JPEG2000Lossless, encode(image, "JPEG2000", no_jp2=True)
    ),
}


@pytest.fixture(scope="module")
def small(retina):
    return cv2.resize(retina, (320, 320), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_every_syntax_gives_the_same_pixels(small, syntax):
    assert np.abs(Photograph(SYNTAXES[syntax](small)).pixels().astype(int) - small).mean() < 1.5


def test_an_inverted_grey_picture_is_turned_back(small):
    data = dicom(255 - small[..., 1], PhotometricInterpretation="MONOCHROME1")
    assert np.array_equal(Photograph(data).pixels()[..., 0], small[..., 1])


def test_the_header_gives_the_identity_and_no_name(small, cli, tmp_path):
    (folder := tmp_path / "in").mkdir()
    files = {
        "9_left.dcm": dicom(small),
        "IM0001": dicom(small, PatientID="008", ImageLaterality="", Laterality="L"),
        "a.dcm": dicom(small, ImageType=["ORIGINAL", "PRIMARY", "", "FA"]),
        "b.dcm": dicom(small, ContrastBolusAgentSequence=[Dataset()]),
        "c.dcm": dicom(small, Modality="OPT"),
        "d.dcm": dicom(small, Modality="CT"),
        "e.dcm": dicom(small)[:-9000],
        "DICOMDIR": dicom(small),
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    said = cli("score", folder, tmp_path / "s.parquet", "--report", tmp_path / "r.html")
    rows = pq.read_table(tmp_path / "s.parquet").to_pylist()
    assert [(row["participant"], row["eye"], row["visit"]) for row in rows[:3]] == [
        ("007", "right", "2010-03-05"),
        ("008", "left", "2010-03-05"),
        ("007", "right", "2010-03-05"),
    ]
    assert rows[0]["fd"] == dart.score(small)["fd"][0].as_py()
    assert [row["status"] for row in rows[2:]] == ["ungradable"] * 4 + ["unreadable"]
    for row, cause in zip(
        rows[2:], ("angiogram", "angiogram", "OCT", "modality CT", "truncated"), strict=True
    ):
        assert cause in row["reason"]
    assert "Secret" not in said + str(rows) + (tmp_path / "r.html").read_text()

    (tmp_path / "m.csv").write_text("path,participant\nin/9_left.dcm,abc")
    assert dart.score(tmp_path / "m.csv").select(["participant", "eye"]).to_pylist() == [
        {"participant": "abc", "eye": "right"}
    ]
