"""Who and when a variable is about, apart from what it is about. All patterns are for normalised text."""

import polars as pl

from termkin.text.cues import about_relatives, about_treatment

_PERSONS = {
    "grandparent": r"(?:[mp]aternal )?grand(?:mother|father|parent)s?",
    "mother": r"mothers?|mum|mom|maternal(?: history)?",
    "father": r"fathers?|dad|paternal(?: history)?",
    "sibling": r"siblings?|brothers?|sisters?",
    "parent": r"parents?|parental(?: history)?",
    "partner": r"spouses?|husband|wife|(?:^|your |of )partner",
    "child": r"offspring|sons?|daughters?|(?:your|of(?: first| last| the)?) (?:child|children|baby)",
    "relatives": r"family (?:history|members?)|(?:close|blood|degree) relatives?|relatives|next of kin",
}
_MOMENT = r"diagnos\w+|onset|reported|first"
# What is recorded about the thing, if not the thing itself.
_ASPECTS = {
    "age at": rf"how old (?:were|was)|age (?:at|when|of|{_MOMENT})|onset age|^age",
    "date of": rf"dates?|^(?:year|month) (?:of|{_MOMENT})|(?:what|which) year|^when (?:was|were|did)",
    "duration of": r"duration|how long|(?:number of|how many|^) ?(?:years|hours|minutes)|time spent",
    "frequency of": r"how (?:often|frequently|many times)|frequency|(?:number of |^of |^)times",
}
_NO_ASPECT = r"\bage (?:related|associated|adjusted|dependent|group|\d)|(?:high|low|allele) frequency"
_PRESENT_AGE = (
    r"\bhow old are you\b|\bage (?:at|when|on) (?:(?:attended|the|time of) )*"
    r"(?:recruitment|screening|baseline|enroll?ment|interview|visit"
    r"|assessment(?: center)?|exam\w*|consent|entry)"
)
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 360}
_WINDOW = (
    rf"\b(?:(?:in|during|over|within) )?(?:the )?(?:past|last|previous) "
    rf"(?:(\d{{1,3}}|{'|'.join(_NUMBERS)}) ?)?"
    r"(hours?|hrs?|days?|d|weeks?|wks?|months?|mos?|mths?|years?|yrs?)\b"
)
_PERIODS = {
    "at birth": r"at birth|birth ?(?:weight|length)",
    "in childhood": r"as a child|(?:in|during) childhood",
    "in pregnancy": r"(?:in|during) pregnancy|(?:while|when) pregnant",
    "yesterday": r"yesterday",
    "former": r"former|used to|in the past",
    "ever": r"ever|lifetime",
    "current": r"current|currently|now|still|at present",
}
# Dictionaries list these beside the variable itself, as in "Albumin comment code".
_BOOKKEEPING = (
    r"\b(?:comments?|co?mn?t|flag|(?:status|invalidity|error) code|reasons?|aliquot|device id|method|notes"
    r"|authorization|reportability|acquisition|assay|freeze thaw|timestamp"
    r"|correction|quality control|qc|known$)\b"
)
_RESTRICTION = r"\b(?:left|right|(?:fe)?males?|(?:wo)?men|acute|other)\b"
# The scaffolding of a question, and words that say only how a fact was recorded.
_FRAME = (
    r"\b(?:(?:by )?(?:a |your )?(?:doctor|dr|physician|health professional)|self report(?:ed)?|first reported"
    r"|(?:first )?diagnosed(?: with)?|(?:been )?told(?: that)?|what is|suffer(?:ed)? from|source of report of"
    r"|ever|current(?:ly)?|now|still|you|your|ha(?:ve|s|d)|d(?:o|oes|id)|were|was|been|when|the|of)\b"
)
_LOOSE_ENDS = r"^(?:(?:for|at|with) )+|(?: (?:in|for|at|with|during))+$"


def _any_of(patterns: dict[str, str]) -> str:
    return rf"\b(?:{'|'.join(patterns.values())})\b"


def _first_of(text: pl.Expr, patterns: dict[str, str]) -> pl.Expr:
    cases = (
        pl.when(text.str.contains(rf"\b(?:{words})\b")).then(pl.lit(key)) for key, words in patterns.items()
    )
    return pl.coalesce(cases)


def qualifiers(normalised: pl.Series) -> pl.DataFrame:
    """Each text's `person`, `aspect` and `period` or null, and its `core`: the text without them.

    `days` is the length of a period such as "past 2 weeks". `kind` marks a treatment or bookkeeping,
    and `restricted` a word such as "left" or "other", which narrows a trait but barely moves its vector.
    """
    text = pl.col("text")
    window = text.str.extract_groups(_WINDOW).struct
    count = (
        window[0].replace(_NUMBERS, [str(number) for number in range(1, 13)]).fill_null("1").cast(pl.Int64)
    )
    has_aspect = ~text.str.contains(_NO_ASPECT) & (text != "age")
    bare = text.str.replace_all(f"{_WINDOW}|{_any_of(_PERSONS)}", " ")
    bare = pl.when(has_aspect).then(bare.str.replace_all(_any_of(_ASPECTS), " ")).otherwise(bare)
    bare = bare.str.replace_all(_FRAME, " ").str.replace_all("percentage", "percent")
    # Unqualified, diabetes is always mellitus.
    bare = bare.str.replace_all(r"\bdiabetes(?: mellitus)?\b", "diabetes mellitus").str.replace_all(
        "mellitus insipidus", "insipidus"
    )
    core = bare.str.replace_all(" +", " ").str.strip_chars().str.replace_all(_LOOSE_ENDS, "")
    texts = normalised.str.replace(_PRESENT_AGE, "age").str.replace(
        r"\bmaternal (care|hypertension|disorder|disease|infect\w+)", "$1 in pregnancy"
    )
    return texts.to_frame("text").select(
        person=_first_of(text, _PERSONS).fill_null(pl.when(about_relatives(texts)).then(pl.lit("relatives"))),
        aspect=pl.when(has_aspect).then(_first_of(text, _ASPECTS)),
        period=pl.coalesce(
            text.str.extract(_WINDOW, 0).str.extract(r"((?:past|last|previous) .*)"),
            text.str.extract(r"\b(at age \d+)"),
            _first_of(text, _PERIODS),
        ),
        days=count * window[1].str.head(1).replace_strict(_DAYS, default=None, return_dtype=pl.Float64),
        kind=pl.when(text.str.contains(_BOOKKEEPING))
        .then(pl.lit("bookkeeping"))
        .when(about_treatment(texts))
        .then(pl.lit("treatment")),
        restricted=text.str.contains(_RESTRICTION),
        core=pl.when(core.str.contains(r"\p{L}")).then(core).otherwise(text),
    )
