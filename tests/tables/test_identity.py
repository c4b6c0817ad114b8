import pytest
from hypothesis import given
from hypothesis import strategies as st

from dart.tables.identity import identify


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("Fundus (left)/10/1000123_21015_0_0.png", ("1000123", "left", "0")),
        ("ukb_1000123_21016_1_2.PNG", ("1000123", "right", "1")),
        ("007_left.jpg", ("007", "left", None)),
        ("123_Right (2).jpeg", ("123", "right", None)),
        ("123_OD.png", ("123", "right", None)),
        ("A-17 os.tif", ("A-17", "left", None)),
        ("Image_01L.jpg", ("Image_01", "left", None)),
        ("55-RE-2.jpg", ("55", "right", None)),
        ("left_123.jpg", ("123", "left", None)),
        ("study/p9/Right eye.jpg", ("p9", "right", None)),
        ("study/p9/OS_2.jpg", ("p9", "left", None)),
        ("01_dr.jpg", ("01_dr", None, None)),
        ("12_oslo.jpg", ("12_oslo", None, None)),
        ("bright.jpg", ("bright", None, None)),
        ("no extension", ("no extension", None, None)),
    ],
)
def test_names(path, expected):
    assert identify(path) == expected


@given(
    st.from_regex(r"[A-Z]{0,2}[0-9]{1,9}", fullmatch=True),
    st.sampled_from("_- ."),
    st.sampled_from(["left", "LEFT", "Os", "l", "LE"]),
)
def test_any_spelling_of_the_left_eye(participant, gap, eye):
    assert identify(f"/a/b/{participant}{gap}{eye}.jpg") == (participant, "left", None)
