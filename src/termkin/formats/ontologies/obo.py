"""OBO flat files, read leniently: a line that makes no sense costs only itself."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars import col

from termkin.formats.files import read_text
from termkin.formats.ontologies.statements import Document, Problems, header, state
from termkin.ontology.identifiers import OBO

_KINDS = {"[term]": "class", "[typedef]": "object_property", "[instance]": "other"}
_SYNONYMS = {
    "synonym": "related",
    "exact_synonym": "exact",
    "narrow_synonym": "narrow",
    "broad_synonym": "broad",
    "related_synonym": "related",
}
_LINKS = {
    "is_a": "is_a",
    "intersection_of": "is_a",
    "disjoint_from": "disjoint_with",
    "equivalent_to": "equivalent_to",
    "inverse_of": "inverse_of",
    "domain": "domain",
    "range": "range",
}

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_WORD = r"((?:[^\s\\!{]|\\.)+)"
# A "!" or "{" inside a name is text: a comment or a modifier is set off by a space.
_TRAILER = r'\s+\{[^\s={}]+\s*=(?:[^"}]|"(?:[^"\\]|\\.)*")*\}\s*(?:!.*)?$|(?:^|\s+)!.*$'
_REST = col("rest")
_PIECE_LENGTH = 2_000_000  # Parsing takes ten times the text's size in memory, so it goes piece by piece.


def read(path: Path) -> Document:
    problems, frames = Problems(), []
    namespaces, real_ids = dict[str, str](), dict[str, str]()
    for first_line, piece in _pieces(read_text(path)):
        lines = _lines(piece, first_line, problems)
        if first_line == 1:
            frames.append(_header(lines.filter(stanza=0)))
            idspaces = (rest.split() for rest in lines.filter(stanza=0, tag="idspace")["rest"])
            namespaces = {words[0]: words[1] for words in idspaces if len(words) > 1}
        stanzas = _stanzas(lines, problems)
        frames.append(state(stanzas, "id", "kind", col("kind")))
        lines = lines.join(stanzas.drop("line"), "stanza", maintain_order="left")
        for (tag,), rows in lines.filter(~col("tag").is_in(["[", "id"])).group_by("tag", maintain_order=True):
            frames += _statements(tag, rows, problems)
        # A relation that goes by a short name has its real id as an xref, which is what OWL calls it.
        shorthands = lines.filter(kind="object_property", tag="xref").filter(~col("id").str.contains(":"))
        real_ids |= dict(shorthands.select("id", _word(_REST)).drop_nulls().reverse().rows())
    statements = pl.concat(frames)
    if real_ids:
        refers = pl.when(col("predicate") == "link")
        statements = statements.with_columns(
            col("subject").replace(real_ids),
            *(refers.then(col(part).replace(real_ids)).otherwise(part) for part in ("value", "qualifier")),
        )
    return Document(statements, problems, namespaces)


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Runs of whole stanzas, each with the number of its first line."""
    start, line = 0, 1
    while start < len(text):
        end = text.find("\n[Term]\n", start + _PIECE_LENGTH) + 1 or len(text)
        yield line, text[start:end]
        start, line = end, line + text.count("\n", start, end)


def _lines(text: str, first_line: int, problems: Problems) -> pl.DataFrame:
    """The number, stanza, tag and rest of each line. A stanza's own first line has its kind as the rest."""
    lines = pl.Series("text", [text]).str.split("\n").explode().str.strip_chars().to_frame()
    lines = lines.with_row_index("line", first_line).filter(~col("text").str.contains("^(!|$)"))
    opens = col("text").str.contains(r"^\[[^\]]*\]\s*(!|$)")
    parts = col("text").str.splitn(":", 2).struct
    lines = lines.select(
        "line",
        stanza=opens.cum_sum(),
        tag=pl.when(opens).then(pl.lit("[")).otherwise(parts[0].str.strip_chars_end().str.to_lowercase()),
        rest=pl.when(opens).then("text").otherwise(parts[1].str.strip_chars_start()),
    )
    sound = _REST.is_not_null() & col("tag").str.contains(r"^([\w-]+|\[)$")
    problems.add(lines.filter(~sound)["line"], 'skipped, as it is not "tag: value"')
    return lines.filter(sound)


def _stanzas(lines: pl.DataFrame, problems: Problems) -> pl.DataFrame:
    kind = _REST.str.extract(r"^(\[.*?\])").str.to_lowercase().replace_strict(_KINDS, default="other")
    ids = lines.filter(tag="id").select("stanza", id=_word(_REST)).unique("stanza", keep="first")
    stanzas = lines.filter(tag="[").select("line", "stanza", kind=kind)
    stanzas = stanzas.join(ids, "stanza", "left", maintain_order="left")
    problems.add(stanzas.filter(col("id").is_null())["line"], "skipped a stanza that has no id")
    return stanzas.drop_nulls("id")


def _header(lines: pl.DataFrame) -> pl.DataFrame:
    tags = dict(lines.select("tag", "rest").rows())
    name = tags.get("ontology") or "_:ontology"
    iri = name if ":" in name else f"{OBO}{name.removesuffix('.owl').removesuffix('.obo')}.owl"
    return header(iri, tags.get("data-version"), lines.filter(tag="import")["rest"])


def _statements(tag: str, rows: pl.DataFrame, problems: Problems) -> Iterator[pl.DataFrame]:
    def checked(**parts: pl.Expr) -> pl.DataFrame:
        parsed = rows.with_columns(**parts)
        problems.add(parsed.filter(col("value").is_null())["line"], f"skipped a malformed {tag}")
        return parsed

    value = col("value")
    if tag in _SYNONYMS:
        rows = rows.with_columns(
            parts=_REST.str.extract_groups(
                rf'^{_QUOTED}(?:\s*((?i:EXACT|NARROW|BROAD|RELATED))\b)?(?:\s+([^\s\["{{!]+))?\s*(?:[\[{{!]|$)'
            )
        )
        text, scope, type = (col("parts").struct[index] for index in range(3))
        scope = scope.str.to_lowercase().fill_null(_SYNONYMS[tag])
        yield state(checked(value=_unescaped(text)), "id", scope, value, type)
    elif tag == "def":
        text = _REST.str.extract(rf"^{_QUOTED}")
        yield state(checked(value=_unescaped(text)), "id", "definition", value)
    elif tag in ("relationship", "intersection_of"):
        second = _unescaped(_REST.str.extract(rf"^{_WORD}\s+{_WORD}", 2))
        rows = checked(value=second if tag == "relationship" else pl.coalesce(second, _word(_REST)))
        yield state(
            rows, "id", "link", value, pl.when(second.is_null()).then(pl.lit("is_a")).otherwise(_word(_REST))
        )
    elif tag in _LINKS:
        between_properties = (col("kind") == "object_property") & (tag == "is_a")
        relation = pl.when(between_properties).then(pl.lit("sub_property_of")).otherwise(pl.lit(_LINKS[tag]))
        yield state(checked(value=_word(_REST)), "id", "link", value, relation)
    elif tag == "union_of":
        yield state(checked(value=_word(_REST)), value, "link", col("id"), "is_a")
    elif tag == "property_value":
        parts = _REST.str.extract_groups(rf'^\S+\s+(?:{_QUOTED}|([^\s"]+))').struct
        text = _unescaped(pl.coalesce(parts[0], parts[1]))
        yield state(checked(value=text), "id", _word(_REST).str.strip_chars_end(":"), value)
    elif tag == "xref":
        text = _REST.str.replace(_TRAILER, "").str.replace(r'\s+".*$', "")
        problems.add(
            rows.filter(text.str.contains(r"^[^:]*[^\\:]\s.*:"))["line"], "kept an xref with a space"
        )
        yield state(rows, "id", "xref", _unescaped(text))
    else:
        yield state(
            rows, "id", "label" if tag == "name" else tag, _unescaped(_REST.str.replace(_TRAILER, ""))
        )


def _word(text: pl.Expr) -> pl.Expr:
    return _unescaped(text.str.extract(rf"^{_WORD}"))


def _unescaped(text: pl.Expr) -> pl.Expr:
    # Escaped white space becomes a plain space, as all white space does later.
    spaced = text.str.replace_many([r"\\", r"\n", r"\t", r"\W"], [r"\\", " ", " ", " "])
    return spaced.str.replace_all(r"\\(.)", "$1")
