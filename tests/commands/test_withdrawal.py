"""A list is obeyed whole or refused, and exactly the withdrawn are erased."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import s3fs
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import dart
from dart.cli.main import main
from tests.support import dicom, snapshot, traces
from tests.tables.test_damage import workbook

GONE, STAYS = ["7300121", "7300122"], "7300123"


@pytest.fixture(scope="module")
def picture(photographs):
    return (photographs / "000_left.jpg").read_bytes()


def fill(folder, picture, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(picture)
    return folder


def listing(folder, text, name="w.csv"):
    (folder / name).write_text(text)
    return folder / name


def people(path):
    return sorted(set(pd.read_csv(path, dtype=str).participant))


@pytest.fixture(scope="module")
def scored(picture, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scored")
    fill(folder / "in", picture, *(f"{one}_21015_0_0.jpg" for one in (*GONE, STAYS)))
    assert main(["score", f"{folder}/in", f"{folder}/first/s.csv"]) == 0
    return folder


CLEAR = {
    "plain": "{}",
    "zeros": "00{}",
    "decimals": "{}.00",
    "decimal comma": '"{},0"',
    "quoted": '"{}"',
    "spaced": " {} ",
    "kept as text": "'{}",
    "formula": '="{}"',
    "file name": "{}_21016_0_0.png",
    "invisible": "\u200b{}\xa0",
}
FORMS = [
    *(
        form.format
        for form in (*CLEAR.values(), "P{}", "sub-{}", "{0} {0}", '"{}', "{} # 2020", "-{}")
    ),
    *(lambda one, style=style: format(int(one), style) for style in (".6E", ".4E", "g", ",", "_")),
    *(lambda one, gap=gap: f"{int(one):,}".replace(",", gap) for gap in ". '"),
    lambda one: f'"{int(one):,}"',
]
LAYOUTS = [
    *(gap.join for gap in ("\n", "\r\n", ",", ", ", ";", "\t", " ", "", "-", "\neid\n", "\n\n")),
    json.dumps,
    lambda cells: json.dumps({"eid": cells}),
    str,
    lambda cells: "\n".join(f"{n},{cell}" for n, cell in enumerate(cells, 1)),
    lambda cells: "\n".join(f'"{n}" {cell}' for n, cell in enumerate(cells, 1)),
    lambda cells: "\n".join(f"{cell},2021-03-04" for cell in cells),
]
HEADS = [
    "",
    "eid\n",
    "Participant ID,date\n",
    "id,eid\n",
    "id,who\n",
    "Withdrawals 2026\n\n",
    "eid,",
    "x\n",
    "eid",
]


@settings(max_examples=400)
@given(
    st.tuples(*[st.sampled_from(FORMS)] * 2),
    st.sampled_from(LAYOUTS),
    st.sampled_from(HEADS),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_however_a_list_is_spelled_the_listed_are_gone_or_it_is_refused(
    scored, forms, layout, head, encoding
):
    shutil.rmtree(out := scored / "out", ignore_errors=True)
    before = snapshot(shutil.copytree(scored / "first", out))
    text = head + layout([form(one) for form, one in zip(forms, GONE, strict=True)])
    (scored / "w.csv").write_text(text, encoding)
    if status := main(["score", f"{scored}/in", f"{out}/s.csv", "--exclude", f"{scored}/w.csv"]):
        assert (status, snapshot(out)) == (2, before)
    else:
        assert (people(out / "s.csv"), traces(out, GONE[0]), traces(out, GONE[1])) == (
            [STAYS],
            [],
            [],
        )


@pytest.mark.parametrize(
    "text",
    [
        *(f"eid\n{form.format(GONE[0])}\n{form.format(GONE[1])}" for form in CLEAR.values()),
        'eid\n"7,300,121"\n7.300122E+06',
        "7300121 7300121\n7300122 7300122\n",
        "id,eid\n1,7300121\n2,7300122\n",
        '"eid"\n"1" 7300121\n"2" 7300122\n',
        '"","x"\n"1",7300121\n"2",7300122\n',
        ",0\n0,7300121\n1,7300122\n",
        "Withdrawals, 2026\n7300121\n7300122\n",
        "Patient-ID;Withdrawn on;Reason\n7300121;1.2.2020;moved\n;;\n7300122;3.4.2021;\n",
        "[7300121, 7300122]",
    ],
)
def test_a_clear_list_is_obeyed(scored, cli, tmp_path, text):
    said = cli("score", scored / "in", tmp_path / "s.csv", "--exclude", listing(tmp_path, text))
    assert "Withdrawn: 2 listed, 2 found" in said
    assert people(tmp_path / "s.csv") == [STAYS]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "names nobody"),
        ("eid\n", "names nobody"),
        ("7.30012E+06", "lost digits"),
        ("7300121\neid\n7300122", "outside its column"),
        ("eid,withdrawn\n7300121,yes\n7300123,no", "not everyone"),
        ("eid,date\n7300121,2020-01-01\n,2020-01-02", "identifier is empty"),
        ("7300121\n#REF!", "identifier is #REF!"),
        ("P7300121", "may mean '7300121'"),
    ],
)
def test_an_ambiguous_list_is_refused(scored, cli, tmp_path, text, cause):
    arguments = scored / "in", tmp_path / "s.csv", "--exclude", listing(tmp_path, text)
    assert cause in cli("score", *arguments, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["w.csv"]


def test_lists_add_up_and_may_match_nobody(scored, cli, tmp_path):
    arguments = "score", scored / "in", tmp_path / "s.csv", "--exclude"
    first, second = (listing(tmp_path, one, f"{n}.txt") for n, one in enumerate(GONE))
    assert "1 listed, 0 found" in cli(*arguments, listing(tmp_path, "9999999"))
    assert "2 listed, 2 found" in cli(*arguments, first, "--exclude", second)
    assert dart.score(scored / "in", exclude=[first, second])["participant"].to_pylist() == [STAYS]
    assert "exclude" in cli(*arguments, "", status=2)
    book = workbook(tmp_path / "w.xlsx", gone=[["eid"], [7300121]], staying=[["eid"], [7300123]])
    assert "keep only the withdrawn" in cli(*arguments, book, status=2)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("7300121_2019_left.jpg", "{participant}_{visit}_{eye}"),
        ("7300121/IMG04_left.jpg", "{participant}/*_{eye}"),
        ("sub-7300121/scan4.jpg", "sub-{participant}/*"),
        ("scan_left_7300121.jpg", "scan_{eye}_{participant}"),
    ],
)
def test_a_name_that_hides_a_listed_person_needs_a_pattern(picture, cli, tmp_path, name, pattern):
    fill(tmp_path / "in", picture, name, name.replace("121", "123"))
    arguments = (
        "score",
        tmp_path / "in",
        tmp_path / "s.csv",
        "--exclude",
        listing(tmp_path, GONE[0]),
    )
    assert "--names" in cli(*arguments, status=2)
    cli(*arguments, "--names", pattern)
    assert people(tmp_path / "s.csv") == [STAYS]


def test_dicom_files_go_by_their_headers_unless_those_name_nobody(photographs, cli, tmp_path):
    image = np.asarray(Image.open(photographs / "000_left.jpg"))
    for name, patient in {
        "7300121_left.dcm": "ANON",
        "IM1": GONE[1],
        "a.jpg": GONE[1],
        "IM2": STAYS,
    }.items():
        fill(tmp_path / "in", dicom(image, PatientID=patient), name)
    gone = listing(tmp_path, "\n".join(GONE))
    arguments = "score", tmp_path / "in", tmp_path / "out/s.csv", "--exclude", gone
    cli(*arguments)
    assert (people(tmp_path / "out/s.csv"), traces(tmp_path / "out", GONE[1])) == ([STAYS], [])
    assert dart.score(tmp_path / "in", exclude=gone)["participant"].to_pylist() == [STAYS]
    fill(tmp_path / "in", dicom(image, PatientID="X9"), "7300121_right.dcm")
    assert "--names" in cli(*arguments, status=2)


def test_a_late_erasure_keeps_the_rows_that_wait_for_another_attempt(photographs, cli, tmp_path):
    image = np.asarray(Image.open(photographs / "000_left.jpg"))
    folder = fill(tmp_path / "in", dicom(image, PatientID=GONE[0]), "a.jpg")
    fill(folder, dicom(image, PatientID=STAYS), "b.jpg")
    (folder / "c.jpg").symlink_to(tmp_path / "unmounted")
    said = cli("score", folder, tmp_path / "s.csv", "--exclude", listing(tmp_path, GONE[0]))
    assert "2 images: 1 ok, 0 ungradable, 1 unreadable" in said


def test_namesakes_are_told_apart_or_refused(picture, cli, tmp_path):
    folder = fill(
        tmp_path / "in", picture, "A/13_left.jpg", "B/13_left.jpg", "A/7_left.jpg", "A/007_left.jpg"
    )
    arguments = (
        "score",
        folder,
        tmp_path / "s.csv",
        "--names",
        "{site}/{participant}_{eye}",
        "--exclude",
    )
    for text, cause in (
        ("13", "several sites"),
        ("7", "both '007' and '7'"),
        ("id,site\n13,Leeds", "spell the site"),
    ):
        assert cause in cli(*arguments, listing(tmp_path, text), status=2)
    for text in "A/13", "participant,site\n13,a":
        cli(*arguments, listing(tmp_path, text))
        assert list(pd.read_csv(tmp_path / "s.csv").query("participant == 13").site) == ["B"]


def test_exactly_the_withdrawn_are_erased_from_all_that_dart_wrote(picture, cli, tmp_path):
    folder = fill(tmp_path / "in", picture, "a/1.jpg", "a/2.jpg", "b/3.jpg", "b/4.jpg")
    owners = dict(
        zip(("a/1", "a/2", "b/3", "b/4"), (GONE[0], STAYS, GONE[1], "7300124"), strict=True)
    )
    rows = [f"{name}.jpg,{owner}" for name, owner in owners.items()]
    manifest, out = listing(folder, "\n".join(["path,eid", *rows]), "m.csv"), tmp_path / "out"
    arguments = "score", manifest, out / "s.parquet"
    cli(*arguments, "--masks", out / "m", "--report", out / "r.html")
    (out / f".{'a' * 32}.unfinished").write_text(GONE[0])
    (folder / "b").rename(tmp_path / "unmounted")
    listing(folder, "\n".join(["path,eid", *rows[:2]]), "m.csv")
    withdrawing = *arguments, "--exclude", listing(tmp_path, "\n".join(GONE))
    assert "2 listed, 2 found" in cli(*withdrawing, "--masks", out / "m")
    assert traces(out, GONE[0]) == traces(out, GONE[1]) == traces(out, "1.jpg") == []
    assert sorted(path.name for path in out.glob("m/*/*")) == ["2.jpg.png", "4.jpg.png"]
    (tmp_path / "unmounted").rename(folder / "b")
    listing(folder, "\n".join(["path,eid", *rows]), "m.csv")
    assert "Already scored: 2" in cli(*withdrawing, "--masks", out / "m")

    shutil.rmtree(out / "s.parquet.parts")
    listing(tmp_path, "\n".join([*GONE, STAYS]))
    mask = out / "m/a/2.jpg.png"
    mask.write_bytes((original := mask.read_bytes()) + b"retouched")
    assert f"{mask} has been edited" in cli(*withdrawing, "--overwrite", status=2)
    mask.write_bytes(original)
    cli(*withdrawing)  # with neither the masks nor the report named again
    assert traces(out, STAYS) == traces(out, "2.jpg") == []
    assert [path.name for path in out.glob("m/*/*")] == ["4.jpg.png"]


def test_a_run_killed_while_publishing_leaves_nothing_after_a_withdrawal(scored, cli, tmp_path):
    arguments = "score", scored / "in", tmp_path / "out/s.csv"
    program = (
        "import os, sys; from dart.cli.main import main; from dart.storage import files;"
        "files.digest_of = lambda file: (file.flush(), os.kill(os.getpid(), 15));"
        "main(sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", program, *arguments]).returncode == -15
    assert any(path.suffix == ".unfinished" for path in traces(tmp_path / "out", GONE[0]))
    cli(*arguments, "--exclude", listing(tmp_path, GONE[0]))
    assert traces(tmp_path / "out", GONE[0]) == []


@pytest.fixture
def versioned(s3, request):
    s3.client.mkdir(bucket := f"versions-{abs(hash(request.node.name))}")
    s3.client.make_bucket_versioned(bucket)
    return bucket


def test_a_buckets_old_versions_go_too(scored, s3, versioned, cli, tmp_path):
    s3.client.pipe_file(f"{versioned}/s.csv.notes", b"first")
    s3.client.pipe_file(f"{versioned}/s.csv.notes", b"second")
    arguments = "score", scored / "in", f"s3://{versioned}/s.csv", "--masks", f"s3://{versioned}/m"
    cli(*arguments)
    cli(*arguments, "--exclude", listing(tmp_path, "\n".join(GONE)))
    history = s3.client.call_s3("list_object_versions", Bucket=versioned)
    assert not any("730012" in one["Key"] for one in history.get("DeleteMarkers", []))
    client = s3fs.S3FileSystem(version_aware=True, skip_instance_cache=True)
    for n, one in enumerate(one for one in history["Versions"] if one["Key"][-4:] != "lock"):
        data = client.cat_file(f"{versioned}/{one['Key']}", version_id=one["VersionId"])
        fill(tmp_path / "all", data, f"{n}/{one['Key']}")
    assert traces(tmp_path / "all", GONE[0]) == []
    assert len(list(tmp_path.glob("all/*/s.csv.notes"))) == 2
    assert traces(tmp_path / "all", STAYS)


def test_versions_that_may_not_be_deleted_fail_the_job(
    scored, versioned, cli, tmp_path, monkeypatch
):
    real = s3fs.S3FileSystem.call_s3

    def without_the_right(self, method, *arguments, **options):
        if method == "list_object_versions":
            raise PermissionError("Access Denied")
        return real(self, method, *arguments, **options)

    monkeypatch.setattr(s3fs.S3FileSystem, "call_s3", without_the_right)
    gone = "--exclude", listing(tmp_path, GONE[0])
    cli("score", scored / "in", "s3://eyes/unversioned/s.csv", *gone)
    assert "may not delete" in cli(
        "score", scored / "in", f"s3://{versioned}/s.csv", *gone, status=1
    )
