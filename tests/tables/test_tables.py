import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dart.tables.columns import to_column
from dart.tables.table import Table

SPELLINGS = {
    "clean": "path,participant,fd\na b.jpg,007,1.5\nc.jpg,8,\n",
    "semicolons and decimal commas": "path;participant;fd\r\na b.jpg;007;1,5\r\nc.jpg;8;NA\r\n",
    "tabs": "path\tparticipant\tfd\na b.jpg\t007\t1.5\nc.jpg\t8\n",
    "byte-order mark and capitals": "\ufeffPath,PARTICIPANT,FD\na b.jpg,007,1.5\nc.jpg,8,\n",
    "title and empty rows": "Eyes, 2026\n\npath,participant,fd\n,,\na b.jpg,007,1.5\n\nc.jpg,8,\n",
    "spaces and quotes": 'path , participant, fd\n"a b.jpg", "007", 1.5 \nc.jpg, 8,\n',
    "old Mac": "path,participant,fd,\ra b.jpg,007,1.5,\rc.jpg,8,,\r",
}


def check(path):
    table = Table(str(path), ["path"])
    assert table.paths("path") == [str(path.with_name(name)) for name in ("a b.jpg", "c.jpg")]
    assert table.text("participant") == ["007", "8"]
    np.testing.assert_array_equal(table.numbers("fd"), [1.5, np.nan])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_reads_as_the_clean_one(tmp_path, spelling):
    (tmp_path / "t.csv").write_bytes(SPELLINGS[spelling].encode())
    check(tmp_path / "t.csv")


def test_parquet(tmp_path):
    columns = {"path": ["a b.jpg", "c.jpg"], "participant": ["007", "8"], "fd": [1.5, None]}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    check(tmp_path / "t.parquet")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"picture,fd\na,1\n", "no column 'path'"),
        (b"path,other\na,1\n", "no column 'fd'"),
        (b"path,fd,FD\na,1,2\n", "two columns"),
        (b"path,fd\na,1,5\n", "more cells"),
        (b"path,fd\na,high\n", "'high'"),
        (b'path,fd\na,"1,234"\n', "decimals or thousands"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, data, cause):
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(ValueError, match=cause):
        Table(str(tmp_path / "t.csv"), ["path"]).numbers("fd")


@given(
    st.lists(st.none() | st.text()),
    st.lists(st.none() | st.floats(allow_nan=False, allow_infinity=False)),
    st.lists(st.none() | st.lists(st.integers(-9, 9).map(float), min_size=2, max_size=2)),
)
def test_columns_equal_arrows_own(texts, numbers, pairs):
    kinds = pa.string(), pa.float64(), pa.list_(pa.float32(), 2)
    for values, kind in zip((texts, numbers, pairs), kinds, strict=True):
        built = to_column(values, kind)
        built.validate(full=True)
        assert built.equals(pa.array(values, kind))
