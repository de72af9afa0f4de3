"""OBO flat files, read leniently: a line that makes no sense costs only itself."""

import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars import col

from termkin.errors import InputError
from termkin.formats.files import read_text
from termkin.formats.ontologies.statements import Document, Problems, header, state
from termkin.ontology.identifiers import OBO

MAX_STANZA_LINES = 1_000_000

_KINDS = {"[term]": "class", "[typedef]": "object_property"}
_SYNONYMS = {f"{scope}_synonym": scope for scope in ("exact", "narrow", "broad", "related")}
_SYNONYMS["synonym"] = "related"
_LINKS = {"disjoint_from": "disjoint_with"} | {
    tag: tag for tag in ("is_a", "equivalent_to", "inverse_of", "domain", "range")
}
_WITH_SYNTAX = [
    *_SYNONYMS,
    *_LINKS,
    "def",
    "relationship",
    "intersection_of",
    "union_of",
    "property_value",
    "xref",
]

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_WORD = r"(?:[^\s\\!{]|\\.)+"
_END = r"\s*(?:[\[{!]|$)"
_SYNONYM = rf'^{_QUOTED}(?:\s*((?i:EXACT|NARROW|BROAD|RELATED))\b)?(?:\s+([^\s\["{{!]+))?{_END}'
# A "!" or "{" inside a name is text: a comment or a modifier is set off by a space.
_TRAILER = r'\s+\{[^\s={}]+\s*=(?:[^"}]|"(?:[^"\\]|\\.)*")*\}\s*(?:!.*)?$|(?:^|\s+)!.*$'
_REST = col("rest")
_FIRST_WORD = _REST.str.extract(rf"^({_WORD})")
_STANZA = re.compile(r"\n(?=[ \t]*\[\w+\])")
_PIECE_LENGTH = 2_000_000  # Parsing takes ten times the text's size in memory, so it goes piece by piece.


def read(path: Path) -> Document:
    text, problems, frames = read_text(path), Problems(), []
    namespaces, real_ids = dict[str, str](), dict[str, str]()
    for first_line, piece in _pieces(text):
        lines = _lines(piece, first_line, problems)
        if first_line == 1:
            frames.append(_header(lines.filter(stanza=0)))
            idspaces = (rest.split() for rest in lines.filter(stanza=0, tag="idspace")["rest"])
            namespaces = {words[0]: words[1] for words in idspaces if len(words) > 1}
        stanzas = _stanzas(lines, problems)
        lines = lines.filter(~col("tag").is_in(["[", "id"])).join(stanzas, "stanza", maintain_order="left")
        syntax = pl.when(col("tag").is_in(_WITH_SYNTAX)).then("tag").otherwise(pl.lit("text")).alias("syntax")
        made = [
            _statements(tag, rows, problems) for (tag,), rows in lines.group_by(syntax, maintain_order=True)
        ]
        said = pl.concat([state(stanzas, "id", "kind", col("kind")), *made])
        frames.append(_unescaped(said) if "\\" in piece else said)
        # A relation that goes by a short name has its real id as an xref, which is what OWL calls it.
        shorthands = lines.filter(kind="object_property", tag="xref").filter(~col("id").str.contains(":"))
        real_ids |= dict(shorthands.select("id", _FIRST_WORD).drop_nulls().reverse().rows())
    statements = pl.concat(frames)
    if not text.endswith("\n"):
        _check_whole(statements, text.count("\n") + 1, problems)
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
        end = found.end() if (found := _STANZA.search(text, start + _PIECE_LENGTH)) else len(text)
        if text.count("\n", start + _PIECE_LENGTH, end) > MAX_STANZA_LINES:
            raise InputError(f"a stanza is past the limit of {MAX_STANZA_LINES:,} lines")
        yield line, text[start:end]
        start, line = end, line + text.count("\n", start, end)


def _lines(text: str, first_line: int, problems: Problems) -> pl.DataFrame:
    """The number, stanza, tag and rest of each line. A line such as `[Term]` has the tag `[`."""
    lines = pl.Series("text", [text]).str.split("\n").explode().str.strip_chars().to_frame()
    lines = lines.with_row_index("line", first_line).filter(
        col("text") != "", ~col("text").str.starts_with("!")
    )
    lines = lines.with_columns(
        col("text").str.splitn(":", 2).struct.rename_fields(["tag", "rest"]).struct.unnest(),
        opens=col("text").str.contains(r"^\[[^\]]*\]\s*(!|$)"),
    ).select(
        "line",
        tag=pl.when("opens").then(pl.lit("[")).otherwise(col("tag").str.strip_chars_end().str.to_lowercase()),
        rest=pl.when("opens").then("text").otherwise(_REST.str.strip_chars_start()),
    )
    sound = lines["rest"].is_not_null() & lines["tag"].str.contains(r"^([\w-]+|\[)$")
    problems.add(lines["line"].filter(~sound), 'skipped, as it is not "tag: value"')
    # A second id also opens a stanza, or a damaged `[Term]` would give one term's names to another.
    opens, is_id = col("tag") == "[", col("tag") == "id"
    awaited = pl.when(opens | is_id).then(opens).forward_fill().shift().fill_null(False)
    return lines.filter(sound).with_columns(stanza=(opens | (is_id & ~awaited)).cum_sum())


def _stanzas(lines: pl.DataFrame, problems: Problems) -> pl.DataFrame:
    stated = _REST.str.extract(r"^(\[.*?\])").str.to_lowercase().replace_strict(_KINDS, default="other")
    stanzas = lines.filter(tag="id").select("stanza", id=_FIRST_WORD).drop_nulls()
    openings = lines.filter(tag="[").select("line", "stanza", kind=stated)
    nameless = openings.join(stanzas, "stanza", "anti", maintain_order="left")
    problems.add(nameless["line"], "skipped a stanza that has no id")
    stanzas = stanzas.join(openings.drop("line"), "stanza", "left", maintain_order="left")
    return stanzas.with_columns(col("kind").fill_null("class"))


def _header(lines: pl.DataFrame) -> pl.DataFrame:
    tags = dict(lines.select("tag", "rest").rows())
    name = tags.get("ontology") or "_:ontology"
    iri = name if ":" in name else f"{OBO}{name.removesuffix('.owl').removesuffix('.obo')}.owl"
    return header(iri, tags.get("data-version"), lines.filter(tag="import")["rest"])


def _statements(tag: str, rows: pl.DataFrame, problems: Problems) -> pl.DataFrame:
    def checked(value: pl.Expr) -> pl.DataFrame:
        parsed = rows.with_columns(value=value)
        problems.add(parsed["line"].filter(parsed["value"].is_null()), f"skipped a malformed {tag}")
        return parsed

    value, parts = col("value"), col("parts").struct
    if tag in _SYNONYMS:
        rows = rows.with_columns(parts=_REST.str.extract_groups(_SYNONYM))
        scope = parts[1].str.to_lowercase().fill_null(_SYNONYMS[tag])
        return state(checked(parts[0]), "id", scope, value, parts[2])
    if tag == "def":
        return state(checked(_REST.str.extract(rf"^{_QUOTED}{_END}")), "id", "definition", value)
    if tag in ("relationship", "intersection_of"):
        rows = rows.with_columns(parts=_REST.str.extract_groups(rf"^({_WORD})(?:\s+({_WORD}))?"))
        relation = pl.when(parts[1].is_null()).then(pl.lit("is_a")).otherwise(parts[0])
        other = parts[1] if tag == "relationship" else pl.coalesce(parts[1], parts[0])
        return state(checked(other), "id", "link", value, relation)
    if tag in _LINKS:
        between_properties = (col("kind") == "object_property") & (tag == "is_a")
        relation = pl.when(between_properties).then(pl.lit("sub_property_of")).otherwise(pl.lit(_LINKS[tag]))
        return state(checked(_FIRST_WORD), "id", "link", value, relation)
    if tag == "union_of":
        return state(checked(_FIRST_WORD), value, "link", col("id"), "is_a")
    if tag == "property_value":
        rows = rows.with_columns(parts=_REST.str.extract_groups(rf'^(\S+?):?\s+(?:{_QUOTED}|([^\s"]+))'))
        return state(checked(pl.coalesce(parts[1], parts[2])), "id", parts[0], value)
    text = _REST.str.replace(_TRAILER, "")
    if tag == "xref":
        rows = checked(text.str.replace(r'\s+".*$', ""))
        problems.add(
            rows.filter(value.str.contains(r"^[^:]*[^\\:]\s.*:"))["line"], "kept an xref with a space"
        )
        return state(rows, "id", "xref", value)
    return state(rows, "id", col("tag").replace("name", "label"), text)


def _unescaped(statements: pl.DataFrame) -> pl.DataFrame:
    for column in statements.select("subject", "predicate", "value", "qualifier"):
        if len(rows := column.str.contains("\\", literal=True).arg_true()):
            # Escaped white space becomes a plain space, as all white space does later.
            spaced = column.gather(rows).str.replace_many(
                [r"\\", r"\n", r"\t", r"\W"], [r"\\", " ", " ", " "]
            )
            statements = statements.with_columns(column.scatter(rows, spaced.str.replace_all(r"\\(.)", "$1")))
    return statements


def _check_whole(statements: pl.DataFrame, last_line: int, problems: Problems) -> None:
    """OBO has no closing mark. A file that stops within a line and lacks many parents was cut short."""
    defined = statements.filter(predicate="kind")["subject"].implode()
    missing = statements.filter(~col("value").is_in(defined), qualifier="is_a")["value"].n_unique()
    if missing >= 10:
        raise InputError(
            f"the file is cut short: it stops within line {last_line}, and {missing} parents are missing"
        )
    if missing:
        problems.add([last_line], "the file may be cut short, as it stops here and a parent is missing")
