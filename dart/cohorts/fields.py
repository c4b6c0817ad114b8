"""What a participant table's columns hold, in each of UK Biobank's spellings or in plain words."""

import re
import unicodedata
from typing import NamedTuple

from dart.tables.cells import MISSING, plain

# dart's name, UK Biobank's field and title, and other names that tables use.
_FIELDS = (
    ("sex", 31, "Sex", "gender patient_sex"),
    ("age", 21003, "Age when attended assessment centre", "patient_age"),
    ("first_age", 21022, "Age at recruitment", ""),
    ("date", 53, "Date of attending assessment centre", "index_date visit_date"),
    ("centre", 54, "UK Biobank assessment centre", "center"),
    ("ethnicity", 21000, "Ethnic background", ""),
    ("bmi", 21001, "Body mass index (BMI)", ""),
    ("smoking", 20116, "Smoking status", ""),
    ("death_date", 40000, "Date of death", ""),
    ("lost_date", 191, "Date lost to follow-up", "censor_date"),
    ("icd10", 41270, "Diagnoses - ICD10", ""),
    ("icd10_dates", 41280, "Date of first in-patient diagnosis - ICD10", ""),
    ("reported_problems", 6150, "Vascular/heart problems diagnosed by doctor", ""),
    ("reported_illnesses", 20002, "Non-cancer illness code, self-reported", ""),
    ("stroke_date", 42006, "Date of stroke", ""),
    ("ischaemic_stroke_date", 42008, "Date of ischaemic stroke", ""),
    ("intracerebral_stroke_date", 42010, "Date of intracerebral haemorrhage", ""),
    ("subarachnoid_stroke_date", 42012, "Date of subarachnoid haemorrhage", ""),
)
NUMBERS = {name: number for name, number, _, _ in _FIELDS}
_BY_NUMBER = {number: name for name, number in NUMBERS.items()}
_BY_WORDS = {
    word: name for name, _, title, more in _FIELDS for word in (plain(title), *more.split())
}
_NUMBERED = (
    re.compile(r"(?:f\.|x)?(\d+)[-.](\d+)\.(\d+)"),
    re.compile(r"(?:participant\.)?p(\d+)(?:_i(\d+))?(?:_a(\d+))?"),
)
_TITLED = re.compile(r"(.*?)(?:_?\|_?instance_(\d+))?(?:_?\|_?array_(\d+))?")

_SEXES = {
    **dict.fromkeys(("f", "female", "woman"), "female"),
    **dict.fromkeys(("m", "male", "man"), "male"),
}
_ETHNICITIES = {
    "white": ("1", "british", "irish", "any other white background"),
    "mixed": (
        *("2", "white and black caribbean", "white and black african", "white and asian"),
        "any other mixed background",
    ),
    "asian": (
        *("3", "asian or asian british", "indian", "pakistani", "bangladeshi"),
        "any other asian background",
    ),
    "black": ("4", "black or black british", "caribbean", "african", "any other black background"),
    "chinese": ("5",),
    "other": ("6", "other ethnic group"),
}
_GROUPS = {word: group for group, words in _ETHNICITIES.items() for word in words}
_SMOKES = {"current": "1", "previous": "0", "former": "0", "never": "0"}
_UNANSWERED = {*MISSING, "prefer not to answer", "do not know", "unknown"}


class Field(NamedTuple):
    """`visit` is None for a column that holds for every visit."""

    name: str
    visit: int | None
    array: int


def field_of(column: str) -> Field:
    """`column` is in its plain form. One that dart does not know keeps its name."""
    match = next(filter(None, (pattern.fullmatch(column) for pattern in (*_NUMBERED, _TITLED))))
    word, visit, array = match.groups()
    name = _BY_NUMBER.get(int(word)) if word.isdecimal() else _BY_WORDS.get(word, word)
    if name not in NUMBERS:
        return Field(column, None, 0)
    return Field(name, int(visit) if visit else None, int(array or 0))


def standard(name: str, cell: str, is_biobank: bool) -> str:
    """A cell in one spelling, and empty if unanswered. Only the biobank's own codes are decoded."""
    text = (
        " ".join(unicodedata.normalize("NFKC", cell).lower().split()).removesuffix(".0").rstrip(".")
    )
    if text in _UNANSWERED or (is_biobank and name in NUMBERS and text in ("-1", "-3")):
        return ""
    if name == "sex":
        return _SEXES.get(text) or ({"0": "female", "1": "male"} if is_biobank else {}).get(
            text, text
        )
    if name == "ethnicity" and is_biobank:
        return _GROUPS.get(text[0] if text.isdecimal() else text, text)
    if name == "smoking":
        return str(int(text == "2")) if is_biobank and text.isdecimal() else _SMOKES.get(text, text)
    return text
