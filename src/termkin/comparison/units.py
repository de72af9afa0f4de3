"""The units and answer codings of variables, each in one spelling."""

import re

import polars as pl

_SPELLINGS = {
    "bpm": r"beats\s?(?:/|per)\s?min(?:ute)?",
    "kg": "kilograms? kilos? kgs",
    "g": "grams? gm",
    "mg": "milligrams?",
    "ug": "micrograms? mcg micro-g",
    "lb": "pounds? lbs",
    "oz": "ounces?",
    "st": "stones?",
    "km": "kilomet(?:er|re)s?",
    "m": "met(?:er|re)s?",
    "cm": "centimet(?:er|re)s?",
    "mm": "millimet(?:er|re)s?",
    "in": "inch inches",
    "ft": "feet",
    "mi": "miles?",
    "l": "lit(?:er|re)s?",
    "dl": "decilit(?:er|re)s?",
    "mmol": "millimoles?",
    "umol": "micromoles?",
    "ml": "millilit(?:er|re)s?",
    "ul": "microlit(?:er|re)s? micro-l",
    "fl": "femtolit(?:er|re)s?",
    "pg": "picograms?",
    "years": "years? yrs?",
    "months": "months? mos?",
    "weeks": "weeks? wks?",
    "days": "days?",
    "hours": "hours? hrs? h",
    "min": "minutes? mins",
    "s": "seconds? secs?",
    "ms": "milliseconds? msec",
    "%": "percent(?:age)?",
    "u": "iu",
    "mmhg": r"mm\shg",
    "°c": r"celsius deg(?:rees?)?\s?c",
    "°f": r"fahrenheit deg(?:rees?)?\s?f",
    "/": "per",
}
_WORDS = {unit: "|".join(spellings.split()) for unit, spellings in _SPELLINGS.items()}
_NAMED = "|".join(words for unit, words in _WORDS.items() if unit != "/")
# "(L)" is as often a side, "(s)" a plural and "(MS)" a disease, so these count only beside another unit.
_SYMBOL = r"kg|[munp]?g|lb|oz|[kcmun]m|m|ft|[dmuf]l|[munp]?mol|meq|mmhg|kpa|kcal|kj|bpm|min|%|°[cf]"
_PART = rf"(?:(?:10(?:\^|\*\*?|e)\d+|1000|million)\s?)?(?:cells|{_NAMED}|{_SYMBOL}|[mk]?i?u|[lsd]|1\.73\s?m)"
_POWER = r"(?:(?:\^|\*\*)?[23])?"
_UNIT = rf"(?:{_PART}{_POWER}(?:\s?(?:/|per\s)\s?{_PART}{_POWER})+|(?:{_NAMED}|{_SYMBOL}){_POWER})"
_STATED = (
    rf"[(\[]\s?(?:in\s)?({_UNIT}|in)\s?[)\]]"
    rf"|(?:,\s?|_|\bin\s)({_UNIT})(?:\s?[?.:,;]|$|\sat\b)"
    rf"|\s(kg|lbs?|cm|mmhg|{_PART}/{_PART}{_POWER})$"
)
# Units of one kind convert into each other, a mass into moles with the substance's molar mass.
_KINDS = {
    "A": r"[kmunp]?g|lb|oz|st|[munp]?mol|meq",
    "V": r"[dmuf]?l|[cm]?m3",
    "S": r"[cm]?m2",
    "L": r"[kcmun]?m|in|ft|mi",
    "T": r"years|months|weeks|days|hours|min|m?s",
    "N": r"[\d^*e]*(?:million)?cells|10[\^*e]+\d+",
    "P": r"mmhg|kpa",
    "E": r"kcal|kj",
}
_ANSWER = re.compile(r"(?:(-?[\w.]{1,12})\s*+[,=:]\s*+)?(\W*+\w.*)", re.DOTALL)


def split_units(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The texts without a unit such as "(kg)" or ", mmol/L", and that unit or null."""
    plain = texts.str.normalize("NFKC").str.replace_all("μ([gGlLmM])", "u$1").str.strip_chars()
    stated = plain.str.extract_groups(f"(?i){_STATED}").struct.unnest().select(pl.coalesce(pl.all()))
    bare = plain.str.replace_all(f"(?i){_STATED}", " ")
    return bare.zip_with(bare.str.contains(r"\p{L}"), plain), standard_units(stated.to_series())


def units_in(descriptions: pl.Series) -> pl.Series:
    """The same for descriptions, which may be nothing but the unit."""
    return split_units("(" + descriptions + ") " + descriptions)[1]


def standard_units(units: pl.Series) -> pl.Series:
    """One spelling for each, and null for a blank. An unknown unit stays as it is."""
    different = units.drop_nulls().unique()
    spelled = pl.Series(map(_standard, different.str.normalize("NFKC")), dtype=pl.String)
    return units.replace_strict(different, spelled, default=None, return_dtype=pl.String)


def _standard(unit: str) -> str | None:
    unit = unit.lower().replace("μ", "u")
    for standard, words in _WORDS.items():
        unit = re.sub(rf"\b(?:{words})\b", standard, unit)
    unit = re.sub(r"[\s()\[\]]|(?<=[a-z])[*^]+", "", unit)
    return None if unit in ("", "na", "n/a", "none", "-") else unit


def dimensions(units: pl.Series) -> pl.Series:
    """What standard units measure, such as "A/V" for an amount in a volume. Null where that is unknown."""
    part = pl.element()
    kind = pl.coalesce(
        pl.when(part.str.contains(f"^(?:{own})$")).then(pl.lit(key)) for key, own in _KINDS.items()
    )
    parts = units.replace("%", "g/g").str.split("/").list.eval(kind)
    return parts.list.join("/", ignore_nulls=False).alias("dimension")


def codings(cells: pl.Series) -> pl.DataFrame:
    """Of lists such as "1, Yes | 0, No" or "1=Yes; 2=No": the sorted `answers`, and the same with `codes`."""
    different = cells.drop_nulls().unique()
    schema = dict.fromkeys(("cell", "answers", "codes"), pl.String)
    parsed = pl.DataFrame([(cell, *_coding(cell)) for cell in different], schema, orient="row")
    return cells.to_frame("cell").join(parsed, on="cell", how="left", maintain_order="left").drop("cell")


def _coding(cell: str) -> tuple[str | None, str | None]:
    separator = r"\|" if "|" in cell else r"[;\n]|[,\s]\s*(?=-?\d+\s*[=:])"
    items = re.split(separator, cell.lower())
    if len(items) == 1 and re.fullmatch(r"[a-z ,/]+", items[0]):
        items = re.split("[,/]", items[0])
    answers = sorted((found[2], found[1]) for item in items if (found := _ANSWER.fullmatch(item.strip())))
    if len(answers) < 2 or cell.lower() == "n/a":  # A formula, or the number of a coding that is elsewhere.
        return None, None
    codes = ", ".join(f"{code}={label}" for label, code in answers)
    return ", ".join(label for label, _ in answers), codes if all(code for _, code in answers) else None
