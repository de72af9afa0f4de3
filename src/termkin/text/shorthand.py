"""Clinical shorthand that has one usual meaning, but that ontologies seldom list."""

import polars as pl

SHORTHAND = {
    "abn": "abnormal",
    "afib": "atrial fibrillation",
    "bilat": "bilateral",
    "bp": "blood pressure",
    "chf": "congestive heart failure",
    "chol": "cholesterol",
    "ckd": "chronic kidney disease",
    "copd": "chronic obstructive pulmonary disease",
    "cvd": "cardiovascular disease",
    "dbp": "diastolic blood pressure",
    "dvt": "deep vein thrombosis",
    "dx": "diagnosis",
    "dz": "disease",
    "fhx": "family history",
    "fx": "fracture",
    "gdm": "gestational diabetes mellitus",
    "gerd": "gastroesophageal reflux disease",
    "gord": "gastroesophageal reflux disease",
    "hgb": "hemoglobin",
    "htn": "hypertension",
    "hx": "history",
    "ibd": "inflammatory bowel disease",
    "ibs": "irritable bowel syndrome",
    "ihd": "ischemic heart disease",
    "meds": "medication",
    "osa": "obstructive sleep apnea",
    "rbc": "red blood cell",
    "sbp": "systolic blood pressure",
    "t1d": "type 1 diabetes",
    "t1dm": "type 1 diabetes mellitus",
    "t2d": "type 2 diabetes",
    "t2dm": "type 2 diabetes mellitus",
    "tia": "transient ischemic attack",
    "unsp": "unspecified",
    "unspec": "unspecified",
    "uti": "urinary tract infection",
    "vte": "venous thromboembolism",
    "wbc": "white blood cell",
}


def written_out(normalised: pl.Series, words: list[str]) -> pl.Series:
    """The texts with the given keys of `SHORTHAND` written out."""
    spaced = " " + normalised.str.replace_all(" ", "  ", literal=True) + " "
    expanded = (
        spaced.str.replace_many({f" {word} ": f" {SHORTHAND[word]} " for word in words}) if words else spaced
    )
    return expanded.str.replace_all("  ", " ", literal=True).str.strip_chars()
