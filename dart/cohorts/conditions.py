"""Which codes and answers mean which condition."""

import re
from functools import cache

STROKE = "stroke"
# Evidence of a stroke that does not say when it was: late effects, and self-reports.
HEARSAY = "hearsay"
# The beginnings of ICD-10 codes, then self-reported illnesses (field 20002) by code and in words.
_CONDITIONS = {
    STROKE: ("I60 I61 I63 I64", ""),
    HEARSAY: (
        "I69",
        "1081 stroke|1583 ischaemic stroke|1086 subarachnoid haemorrhage|1491 brain haemorrhage",
    ),
    "heart_failure": ("I50 I110 I130 I132", "1076 heart failure/pulmonary odema"),
    "hypertension": ("I10 I11 I12 I13 I15", "1065 hypertension|1072 essential hypertension"),
    "diabetes": ("E10 E11 E12 E13 E14", "1220 diabetes|1222 type 1 diabetes|1223 type 2 diabetes"),
    "vascular_disease": ("I70 I71 I739 I74", "1067 peripheral vascular disease"),
    "chronic_kidney_disease": ("N18", ""),
    "myocardial_infarction": ("I21 I22 I23 I252", "1075 heart attack/myocardial infarction"),
    "obesity": ("E66", ""),
    "dyslipidaemia": ("E78", "1473 high cholesterol"),
    "atrial_fibrillation": ("I48", "1471 atrial fibrillation|1483 atrial flutter"),
}
_PROBLEMS = {  # field 6150
    "myocardial_infarction": "1 heart attack",
    HEARSAY: "3 stroke",
    "hypertension": "4 high blood pressure",
}
COMORBIDITIES = tuple(_CONDITIONS)[2:]
BITS = {name: 1 << place for place, name in enumerate(_CONDITIONS)}
REPORTABLE = {
    "reported_problems": _PROBLEMS,
    "reported_illnesses": {name: words for name, (_, words) in _CONDITIONS.items() if words},
}
_CODE = re.compile(r"[A-Z]\d\d\.?\d*")


def is_code(token: str) -> bool:
    return _CODE.match(token.upper()) is not None


@cache
def bits_of(field: str, token: str) -> int:
    """The conditions that one diagnosis or answer shows."""
    if field in REPORTABLE:
        word = token.lower().removesuffix(".0")
        answers = REPORTABLE[field].items()
        return sum(
            BITS[name]
            for name, known in answers
            if any(word in one.split(" ", 1) for one in known.split("|"))
        )
    code = match[0].replace(".", "") if (match := _CODE.match(token.upper())) else ""
    return sum(
        BITS[name]
        for name, (codes, _) in _CONDITIONS.items()
        if code.startswith(tuple(codes.split()))
    )
