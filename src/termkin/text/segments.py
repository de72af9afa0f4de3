"""The parts that punctuation marks off in a text, without the codes around them."""

import re

# "Diagnoses - main ICD10: K80 Cholelithiasis", "Union#N19#N19 Renal failure", "Asthma (adult onset)".
_SEGMENT = re.compile(r"(?:(?!\s[-–—]+\s)(?:[^#|:;()\[\]{}?\n\t]|(?<=\w):(?=\d)|\(s\)))+")
_CODE = r"(?:[A-Z]\d\d(?:\.?\d{1,4}|\.?X)?(?:-[A-Z]?\d\d)?[*†]?|\d{3,}(?:\.\d+)?)"
_LEADING = re.compile(rf"(?:[\s\-–—,.*]+|{_CODE}(?![\w,]|-\w))*", re.IGNORECASE)
_LETTERS = re.compile(r"[^\W\d_]{2}")
_JOINER = re.compile(
    r",?\s(?:and/or|and|or|with|plus|resulting in|leading to|due to|caused by|secondary to|complicating"
    r"|complicated by|associated with|following|after|during|in|versus|vs\.?|&)\s"
    r"|,\s|(?<=[a-z]{4})\s?/\s?(?=[a-z]{4})",
    re.IGNORECASE,
)
_MARKUP = re.compile(
    r"</?(?:[abipu]|br|div|em|font|h\d|hr|li|ol|span|strong|su[bp]|t[dhr]|table|tbody|ul)"
    r"(?:\s[^<>]*)?/?>|&nbsp;",
    re.IGNORECASE,
)

Span = tuple[int, int]


def without_markup(text: str) -> str:
    """REDCap labels carry HTML. Spaces take its place, so that spans still point into the user's text."""
    return _MARKUP.sub(lambda tag: " " * len(tag.group()), text)


def segments(text: str) -> list[Span]:
    found = []
    for part in _SEGMENT.finditer(text):
        leading = _LEADING.match(text, part.start(), part.end())
        start = leading.end() if leading else part.start()
        end = part.start() + len(part.group().rstrip(" ,."))
        if _LETTERS.search(text, start, end):
            found.append((start, end))
    return found


def clauses(text: str, segment: Span) -> list[Span]:
    """A segment cut at the words that can join two things, such as "and" and "due to"."""
    cuts = [edge for joiner in _JOINER.finditer(text, *segment) for edge in joiner.span()]
    edges = [segment[0], *cuts, segment[1]]
    return [span for span in zip(edges[::2], edges[1::2], strict=True) if _LETTERS.search(text, *span)]


def without(text: str, spans: list[Span]) -> str:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
