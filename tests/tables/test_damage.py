"""However a table is saved, split or visibly damaged, its rows all arrive or it is refused."""

import bz2
import csv
import gzip
import io
import lzma

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dart.errors import InputError
from dart.tables import text_files
from dart.tables.table import Table

HEADER = ["participant", "code", "date", "note"]
NOTES = ["seen", "", "Müller", "query, see letter", 'said "no"', "two\nlines", "5' 6\"", "a;b"]
ROWS = st.lists(st.sampled_from(NOTES), min_size=3, max_size=9).map(
    lambda notes: [[f"{n:03}", "I63", "2009-03-04", note] for n, note in enumerate(notes)]
)
BLOCKS = st.sampled_from([1, 40, 2**23])


def text_of(rows, delimiter=",", **options):
    csv.writer(
        text := io.StringIO(), delimiter=delimiter, lineterminator="\n", **options
    ).writerows(rows)
    return text.getvalue()


def read(path, block=2**23):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_files, "_BLOCK", block)
        table = Table(str(path), ["participant"])
        return [list(row) for row in zip(*map(table.text, HEADER), strict=True)]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@settings(max_examples=200)
@given(
    ROWS,
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "Events, 2026\n\n", "sep=;\n", "Participant\n"]),
    st.sampled_from(
        [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress)]
    ),
    BLOCKS,
)
def test_any_way_of_saving_gives_every_row(
    scratch, rows, delimiter, encoding, ending, quoting, title, packing, block
):
    text = title + text_of([HEADER, *rows], delimiter, quoting=quoting)
    (path := scratch / f"t.csv{packing[0]}").write_bytes(
        packing[1](text.replace("\n", ending).encode(encoding))
    )
    assert read(path, block) == rows


@settings(max_examples=200)
@given(ROWS, st.data(), st.sampled_from(["", "\ufeff", "\n"]), st.sampled_from(",;"), BLOCKS)
def test_joined_files_give_every_row_or_a_refusal(scratch, rows, data, start, delimiter, block):
    place, order = data.draw(st.integers(1, len(rows) - 1)), data.draw(st.permutations(range(4)))
    second = [[row[n] for n in order] for row in ([name.title() for name in HEADER], *rows[place:])]
    text = text_of([HEADER, *rows[:place]]) + start + text_of(second, delimiter)
    (path := scratch / "joined.csv").write_text(text)
    try:
        assert read(path, block) == rows
    except InputError:
        assert delimiter == ";"


@settings(max_examples=300)
@given(ROWS, st.data(), BLOCKS)
def test_stray_quotes_lose_no_row(scratch, rows, data, block):
    text = text_of([HEADER, *([*row[:3], "seen"] for row in rows)])
    for _ in range(data.draw(st.integers(1, 3))):
        edges = [n for n in range(1, len(text)) if {text[n - 1], text[n]} & set(",\n")]
        place = data.draw(st.sampled_from(edges))
        text = f'{text[:place]}"{text[place:]}'
    (path := scratch / "quotes.csv").write_text(text)
    try:
        found = read(path, block)
    except InputError as error:
        assert "line" in str(error) or "no column" in str(error)  # noqa: PT017
    else:
        assert [row[0].strip('"')[:3] for row in found] == [row[0] for row in rows]


@settings(max_examples=200)
@given(ROWS, st.data(), st.sampled_from(["cut", "zeros", "merged", "broken", "packed", "sorted"]))
def test_damage_that_shows_is_refused(scratch, rows, data, kind):
    lines = text_of([HEADER, *([*row[:3], "seen"] for row in rows)]).encode().splitlines(True)
    whole, line = b"".join(lines), data.draw(st.integers(2, len(lines) - 1))
    start, packed = len(b"".join(lines[:line])), gzip.compress(whole)
    damaged = {
        "cut": whole[: start + data.draw(st.integers(1, 18))],
        "zeros": whole[:start] + bytes(9) + whole[start + 9 :],
        "merged": whole[: start - 1] + whole[start:],
        "broken": whole[: start + 7] + b"\n" + whole[start + 8 :],
        "packed": packed[: data.draw(st.integers(1, len(packed) - 1))],
        "sorted": b"".join([*lines[1:line], lines[0], *lines[line:]]),
    }
    (path := scratch / ("d.csv.gz" if kind == "packed" else "d.csv")).write_bytes(damaged[kind])
    with pytest.raises(InputError):
        read(path)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SOME = [[f"{n:03}", "I63", "2009-03-04", "seen"] for n in range(6)]


def test_sheets_with_one_header_are_one_table(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx",
        notes=[["Sent on 3 May"]],
        north=[["North"], HEADER, *SOME[:4]],
        south=[row[::-1] for row in (HEADER, *SOME[4:])],
    )
    assert read(path) == SOME


def test_the_only_sheet_that_fits_is_taken(tmp_path):
    path = workbook(
        tmp_path / "t.xlsx", people=[["participant", "age"], ["1", 60]], events=[HEADER, *SOME]
    )
    assert len(Table(str(path), ["participant"], lambda names: "code" in names).text("code")) == 6
    with pytest.raises(ValueError, match="'people' and 'events'"):
        read(path)


def test_a_sheet_that_goes_on_without_a_header_is_refused(tmp_path):
    with pytest.raises(ValueError, match="'more' seems to go on"):
        read(workbook(tmp_path / "t.xlsx", first=[HEADER, *SOME[:3]], more=SOME[3:]))


def test_what_stata_r_and_pandas_save(tmp_path):
    frame = pd.DataFrame(SOME, columns=HEADER, index=range(3, 15, 2))
    frame.assign(note=frame.note.astype("category")).to_stata(tmp_path / "t.dta")
    frame.to_csv(tmp_path / "t.csv")
    frame.reindex([3, 4, *frame.index[1:]]).to_parquet(tmp_path / "t.parquet")  # with an empty row
    frame.to_csv(tmp_path / "t.txt", sep=" ", index_label=False, quoting=csv.QUOTE_ALL)
    for path in sorted(tmp_path.iterdir()):
        assert Table(str(path), ["participant"]).names == HEADER
        assert read(path) == SOME


def test_a_huge_cell_and_an_archive_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text(text_of([HEADER, *SOME, ["7", "", "", "x" * 40_000_000]]))
    with pytest.raises(ValueError, match="line of over 16,000,000 characters"):
        read(tmp_path / "t.csv")
    with pytest.raises(ValueError, match="archive"):
        read(tmp_path / "t.csv.zip")


def test_a_wrapped_heading_and_commas_in_a_single_column(tmp_path):
    (path := tmp_path / "t.csv").write_text('participant,"Visit\ndate"\n1,2010-03-04\n')
    assert Table(str(path), ["participant"]).text("visit_date") == ["2010-03-04"]
    path.write_text("path\nSmith, J/1.jpg\n2.jpg\n")
    assert Table(str(path), ["path"]).text("path") == ["Smith, J/1.jpg", "2.jpg"]
