"""Words that decide a match although they barely move a vector: negations, numbers and opposites."""

import re
from functools import lru_cache

import polars as pl

# What follows one of these, up to the end of its clause, is what the text is not about.
_NEGATED = re.compile(
    r"""(?<!\bor\ )(?<!with/)(?<!yes/)
    \b(?:no(?!\.|\ ?\#|\ of\b)|never|without|w/o|excluding|excludes?|excl|except|other\ than|denies|denied
        |negative\ for|absence\ of|free\ of|ruled\ out
        |not(?!\ (?:elsewhere|otherwise|specified|classified|known|stated|further))
        )\b[\s.:]+(?P<clause>[^,;()\[\]|\#?]+?)(?=\ but\b|\ with\b|\ -\ |[,;()\[\]|\#?]|$)
    | \bnon(?!a(?:dec|cos|n[eo])|yl|ene)[-\s]?(?P<word>[^\W\d_]{3,})  # Chemists' "nona-" means nine.
    | \b(?P<free>[^\W\d_]{3,})-free\b""",
    re.IGNORECASE | re.VERBOSE,
)
_DENIED = re.compile(
    r"(?:[:=,(-]\s?(?:no|none|never|absent)\)?|\s(?:ruled out|excluded|denied))\W{0,9}$", re.I
)
# Far quicker than the two above, and part of anything that they match.
_MAY_NEGATE = re.compile("no|ne[vg]|w/o|without|exc|other than|denie|absen|free|ruled")
_RELATIVE = (
    r"\b(family (history|hx)|fhx?\b.|(of|in) (your |the )?(father|mother|siblings?|parents?|relatives?)$"
    r"|(of|in) (father|mother|siblings?)\b|^(your )?(father|mother|sibling|brother|sister)s?\b"
    r"|\byour (father|mother|parents?|brother|sister|siblings?)\b|(close|blood) relatives?)"
)
_TREATMENT = (
    r"(medications?|medicines?|prescri\w+|treatments?|therapy|tablets?|pills?|drugs?|surgery|operations?"
    r"|screening|vaccin\w+|immuniz\w+)"
)
_MISSING = (
    r"(?i)^([\d\W]*|#?n/?a|n\.a\.?|nan|null|nil|none|missing|unknown|not (applicable|available|known))$"
)
# Each group is one property. A text and a name that give it different values are not the same thing.
_CONTRASTS = (
    ("left", "right", "bilateral"),
    ("unilateral", "bilateral"),
    ("upper", "lower"),
    ("anterior", "posterior"),
    ("superior", "inferior"),
    ("proximal", "distal"),
    ("medial", "lateral"),
    ("internal inner", "external outer"),
    ("acute", "chronic"),
    ("benign", "malignant cancer carcinoma"),
    ("male men", "female women"),
    ("maternal mother", "paternal father"),
    ("systolic", "diastolic"),
    ("dominant", "recessive"),
    ("congenital hereditary inherited familial", "acquired"),
    ("early", "late"),
    ("positive", "negative"),
    ("susceptibility", "resistance"),
    ("increased elevated raised high excess", "decreased reduced low deficiency"),
    ("gain", "loss"),
    ("hdl", "ldl", "vldl"),
)
_PREFIXES = (("hyper", "hypo"), ("macro", "micro"), ("tachy", "brady"), ("intra", "extra"), ("pre", "post"))
_CLAIMS = [(word, (group[0], value)) for group in _CONTRASTS for value in group for word in value.split()]
_LISTED = {word: [claim for other, claim in _CLAIMS if other == word] for word, _ in _CLAIMS}
_FIRST_PREFIX = {prefix: pair[0] for pair in _PREFIXES for prefix in pair}
_PREFIXED = re.compile(rf"({'|'.join(_FIRST_PREFIX)})(\w{{4}})")
_NUMBER = re.compile(r"\d{1,2}[a-z]?|[a-z]\d{0,2}")
NUMBERED = "after "
_TEXT = pl.first()


def negated_spans(text: str) -> list[tuple[int, int]]:
    """Where the text names something only to rule it out."""
    if not _MAY_NEGATE.search(lower := text.lower()):
        return []
    if "yes" not in lower and (denied := _DENIED.search(text)):
        return [(0, denied.start())]
    return [found.span(found.lastgroup or 0) for found in _NEGATED.finditer(text)]


def about_relatives(normalised: pl.Series) -> pl.Series:
    return normalised.str.contains(_RELATIVE)


def about_treatment(normalised: pl.Series) -> pl.Series:
    """As in "medication for asthma" and "asthma medication", but not "medication code: aspirin"."""
    return normalised.str.contains(rf"\b{_TREATMENT} (for|against)\b|\w {_TREATMENT}( use)?$")


def is_missing(texts: pl.Series) -> pl.Series:
    """Blanks, bare numbers and the markers of a missing value. "Na" is sodium."""
    return (
        texts.to_frame().select(_TEXT.str.strip_chars().str.contains(_MISSING) & (_TEXT != "Na")).to_series()
    )


def is_acronym(texts: pl.Series) -> pl.Series:
    short = _TEXT.str.strip_chars(" .").str.contains(r"^[\w\-/.]{1,6}$")
    capitals = _TEXT.str.contains(r"\p{Lu}.*\p{Lu}") | (_TEXT.str.len_chars() <= 2)
    return texts.to_frame().select(short & capitals).to_series()


def claims(normalised: str) -> list[tuple[str, str]]:
    """The value that a text gives to each property, such as side, type number or direction."""
    found, before = [], ""
    for word in normalised.split(" "):
        listed, is_number = _word_claims(word)
        found += listed
        # A number or letter is a value of the word before it, as in "type 2" and "hepatitis b".
        if is_number and before:
            found.append((NUMBERED + before, word))
        before = word
    return found


def contrasts(normalised: pl.Series) -> pl.DataFrame:
    """The `claims` of each text, in order, as its `row`, a `property` and a `value`."""
    rows = [(row, *claim) for row, text in enumerate(normalised.fill_null("")) for claim in claims(text)]
    return pl.DataFrame(rows, {"row": pl.UInt32, "property": pl.String, "value": pl.String}, orient="row")


@lru_cache(maxsize=1 << 16)
def _word_claims(word: str) -> tuple[list[tuple[str, str]], bool]:
    found = _LISTED.get(word, [])
    if prefixed := _PREFIXED.match(word):
        found = [*found, (_FIRST_PREFIX[prefixed[1]] + prefixed[2], prefixed[1])]
    return found, bool(_NUMBER.fullmatch(word))
