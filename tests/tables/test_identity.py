import pytest
from hypothesis import given
from hypothesis import strategies as st

from dart.tables.identity import NamePattern, identify, with_sites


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
        ("15_OI.jpg", ("15", "left", None)),
        ("15-og-macula.jpg", ("15", "left", None)),
        ("71_l1.jpg", ("71", "left", None)),
        ("71_r2.jpg", ("71", "right", None)),
        ("AB002_R_V1.jpg", ("AB002", "right", None)),
        ("C:\\eyes\\007_left.jpg", ("007", "left", None)),
        ("1000121/fundus_left.jpg", ("1000121", "left", None)),
        ("1000121/OD/colour photo right.jpg", ("1000121", "right", None)),
        ("right eyes/1000121.jpg", ("1000121", "right", None)),
        ("s04_OSC.jpg", ("s04_OSC", None, None)),
        ("XYZ3-20200101@101010-L7-P.jpg", ("XYZ3-20200101@101010-L7-P", None, None)),
        ("01_dr.jpg", ("01_dr", None, None)),
        ("12_oslo.jpg", ("12_oslo", None, None)),
        ("bright.jpg", ("bright", None, None)),
        ("no extension", ("no extension", None, None)),
    ],
)
def test_names(path, expected):
    assert identify(path) == (*expected, None)


@given(
    st.from_regex(r"[A-Z]{0,2}[0-9]{1,9}", fullmatch=True),
    st.sampled_from("_- ."),
    st.sampled_from(["left", "LEFT", "Os", "l", "LE"]),
)
def test_any_spelling_of_the_left_eye(participant, gap, eye):
    assert identify(f"/a/b/{participant}{gap}{eye}.jpg") == (participant, "left", None, None)


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("{site}/{participant}_{eye}_{visit}", "/x/A/7_1_OS_2.jpg", ("7_1", "left", "2", "A")),
        ("{participant}/*_{eye}", "C:\\x\\007\\a_b_R.JPG", ("007", "right", None, None)),
        ("{participant}_*", "/x/71_a_b.png", ("71", None, None, None)),
        ("{repeat}/{participant}.{eye}.tif", "/x/2/1.5.left.tif", ("1.5", "left", None, None)),
        ("{participant}/{participant} {eye}", "/9/9 left eye.jpg", ("9", "left", None, None)),
        ("{site}/*", "/x/Leeds/1.2.840.5", (None, None, None, "Leeds")),
    ],
)
def test_patterns(pattern, path, expected):
    assert NamePattern(pattern).identify(path) == expected


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{patient}_{eye}", "should hold"),
        ("{participant", "should hold"),
        ("{participant}-{eye}", "does not fit"),
        ("{participant}_{visit}", "more than one way"),
    ],
)
def test_a_pattern_that_leaves_doubt_is_refused(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        NamePattern(pattern).identify("/x/7_1_left.jpg")


def test_only_identifiers_that_sites_share_take_their_site():
    people, sites = ["1", "1", "2", "2", "3"], ["A", "B", "A", "a", "B"]
    assert with_sites(people, sites) == ["A/1", "B/1", "2", "2", "3"]
    assert with_sites(people, sites, ["b/3"])[-1] == "b/3"
