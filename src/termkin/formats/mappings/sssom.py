"""SSSOM 1.0 TSV."""

import json
import re
from collections.abc import Iterable
from typing import IO
from urllib.parse import quote, unquote

import polars as pl

from termkin._version import __version__
from termkin.formats.mappings.export import Export, subject_ids
from termkin.formats.mappings.lines import (
    REMARKS,
    by_subject,
    pick,
    rank_by,
    rank_in_order,
    reviewer_if,
    translate,
    word,
)
from termkin.formats.naming import BARE_CODES, NAMESPACE, source_iri
from termkin.formats.tables import find_column
from termkin.formats.tables.writing import write_delimited
from termkin.ontology.identifiers import OBO, iri_prefix, iris
from termkin.results import UNNAMED, Relation, Status
from termkin.storage import digest

NO_TERM = "sssom:NoTermFound"

_PREDICATES = {
    Relation.EXACT.value: "skos:exactMatch",
    Relation.BROADER.value: "skos:broadMatch",
    Relation.NARROWER.value: "skos:narrowMatch",
    Relation.RELATED.value: "skos:relatedMatch",
}
_UNKNOWN_RELATION = "skos:closeMatch"
_CURATED = "semapv:ManualMappingCuration"
_ORCID = r"^orcid:[0-9X-]{19}(\|orcid:[0-9X-]{19})*$"
_CURIE = re.compile(r"([A-Za-z][A-Za-z0-9_.-]*):([A-Za-z0-9_.:/#%+-]+)")
_DECLARATION = re.compile(rb"""^#[ \t]+["']?([\w.-]+)["']?: +["']?(\w+:[^"'\s]+)""", re.MULTILINE)


class _Prefixes:
    """Writes any id as a CURIE, and keeps the `curie_map` that this needs."""

    def __init__(self) -> None:
        self.declared = {"termkin": NAMESPACE, "text": f"{NAMESPACE}text:", "code": f"{NAMESPACE}code:"}
        self._invented = {OBO: "obo"}

    def curie(self, identifier: str, iri: str | None = None) -> str:
        if re.match(r"\w+://|urn:", identifier) and (
            found := re.fullmatch(r"(.+[/#:])([\w.%-]+/?)", identifier)
        ):
            return self._under(found[1], found[2])
        if "://" in identifier or not (found := _CURIE.fullmatch(identifier)):
            return self._under(BARE_CODES, quote(identifier, safe=""))
        prefix, local = found.groups()
        known = iri.removesuffix(local) if iri and iri.endswith(local) else iri_prefix(prefix)
        self.declared.setdefault(prefix, known)
        return identifier

    def _under(self, namespace: str, local: str) -> str:
        prefix = self._invented.setdefault(namespace, f"termkin.{len(self._invented)}")
        self.declared[prefix] = namespace
        return f"{prefix}:{local}"


def write_sssom(export: Export, file: IO[bytes]) -> None:
    mappings, prefixes = export.mappings, _Prefixes()
    terms, of_terms = export.matches.select("id", "iri"), mappings.subjects is not None
    if mappings.subjects is not None:
        terms = pl.concat([terms, mappings.subjects.select(id="subject_id", iri="subject_iri")])
    terms = terms.unique("id", keep="first", maintain_order=True)
    curies = pl.Series([prefixes.curie(*term) for term in terms.iter_rows()], dtype=pl.String)
    sources = {source.name: prefixes.curie(source_iri(source)) for source in mappings.sources}
    releases = {source.name: source.release for source in mappings.sources}
    extensions = _extensions(export)
    if export.is_reviewed:
        prefixes.declared["orcid"] = "https://orcid.org/"
    file.write(_header(export, prefixes.declared, extensions).encode())

    none, judged = pl.col("id").is_null(), mappings.matches["confidence"].count() > 0
    ontology = pl.col("ontology").fill_null(
        pl.col("target_ontology") if of_terms else mappings.sources[0].name
    )
    justification = pl.lit(f"semapv:{'Composite' if judged else 'Unspecified'}Matching")
    origins = {}
    if of_terms:
        justification = pl.when("indirect").then(pl.lit("semapv:MappingChaining")).otherwise(justification)
        origins["subject_source"] = translate(pl.col("subject_ontology"), sources)
        origins["subject_source_version"] = translate(pl.col("subject_ontology"), releases)
    is_curated = pl.col("rejected") | pl.col("reviewer").is_not_null()
    justification = pl.when(is_curated).then(pl.lit(_CURATED)).otherwise(justification)
    modifier = {"predicate_modifier": pl.when("rejected").then(pl.lit("Not"))} if export.is_reviewed else {}
    predicate = translate(pl.col("relation"), _PREDICATES).fill_null(_UNKNOWN_RELATION)
    batches = (
        lines.select(
            subject_id=pl.col("subject_id").replace(terms["id"], curies) if of_terms else subject_ids(lines),
            subject_label="text",
            predicate_id=pl.when(none).then(pl.lit(_PREDICATES[Relation.EXACT])).otherwise(predicate),
            **modifier,
            object_id=pl.col("id").replace(terms["id"], curies).fill_null(NO_TERM),
            object_label="label",
            mapping_justification=justification,
            **(_credits() if export.is_reviewed else {}),
            **origins,
            object_source=translate(ontology, sources),
            object_source_version=translate(ontology, releases),
            confidence=pl.col("confidence").round(3),
            match_string="matched_name",
            similarity_score=pl.col("score").clip(0, 1).round(3),
            similarity_measure=pl.when(~none).then(pl.lit(mappings.method)),
            comment="comment" if export.is_reviewed else pl.when("chosen").then("reason"),
            **{f"ext_{slot}": cells for slot, cells in extensions.items()},
        )
        for lines in export.lines(candidates=True, rejections=True)
    )
    write_delimited(batches, file, "\t")


def _credits() -> dict[str, pl.Expr]:
    reviewer = pl.col("reviewer").replace(UNNAMED, None)
    return {
        "reviewer_id": pl.when(reviewer.str.contains(_ORCID)).then(reviewer),
        "reviewer_label": pl.when(~reviewer.str.contains(_ORCID)).then(reviewer),
        "mapping_date": pl.col("date").str.extract(r"^(\d{4}-\d\d-\d\d)"),
    }


def _extensions(export: Export) -> dict[str, pl.Expr]:
    role = pl.when("chosen").then(pl.lit("answer")).when("rejected").then(pl.lit("rejected"))
    slots = {"status": pl.col("status"), "role": role.otherwise(pl.lit("candidate")), "part": pl.col("part")}
    slots |= {field: pl.col(field) for field in REMARKS if field in export.matches.columns}
    if export.is_reviewed:  # The comment is then the reviewer's.
        slots["reason"] = pl.when("chosen").then("reason")
    for cells in () if export.mappings.details is None else export.mappings.details:
        slots[cells.name] = pl.when(pl.col("subject").is_first_distinct()).then(
            pl.lit(cells).gather("number")
        )
    return slots


def _header(export: Export, curie_map: dict[str, str], extensions: Iterable[str]) -> str:
    mappings = export.mappings
    content = (
        export.releases,
        mappings.method,
        export.answers.hash_rows().sum(),
        export.matches["id"].hash().sum(),
    )
    values = {
        "mapping_set_id": f"https://w3id.org/sssom/mappings/{digest(*content)}",
        "license": "https://w3id.org/sssom/license/unspecified",
        **({"subject_type": "rdfs literal"} if mappings.subjects is None else {}),
        "mapping_tool": "termkin",
        "mapping_tool_version": __version__,
        "comment": f"Mapped to {export.releases}"
        if mappings.subjects is None
        else f"Aligned {export.releases}",
    }
    # A JSON string is a YAML string too. Unquoted, a prefix such as NO would be read as a boolean.
    lines = ["curie_map:", *(f'  "{prefix}": {json.dumps(iri)}' for prefix, iri in sorted(curie_map.items()))]
    lines += [f"{key}: {json.dumps(value)}" for key, value in values.items()]
    lines.append("extension_definitions:")
    for slot in extensions:
        lines += [f"  - slot_name: ext_{slot}", f"    property: termkin:{slot}"]
    return "".join(f"#{line}\n" for line in lines)


def read_sssom(frame: pl.DataFrame, data: bytes) -> pl.DataFrame:
    comment_is_reason = find_column(frame, "ext_role") and not find_column(frame, "ext_reason")
    people = pick(frame, a="reviewer_id", b="reviewer_label", c="author_id", d="author_label")
    lines = pick(
        frame,
        subject_id="subject_id",
        text="subject_label",
        id="object_id",
        label="object_label",
        relation="predicate_id",
        modifier="predicate_modifier",
        justification="mapping_justification",
        confidence="confidence",
        score=("similarity_score", "semantic_similarity_score"),
        matched_name="match_string",
        subject_source="subject_source",
        subject_release="subject_source_version",
        date="mapping_date",
        comment=() if comment_is_reason else "comment",
        reason="comment" if comment_is_reason else "ext_reason",
        **{field: f"ext_{field}" for field in ("status", "role", *REMARKS)},
    ).hstack(people.select(reviewer=pl.coalesce(pl.all())))
    lines = by_subject(lines.drop_nulls("id"))
    declared = {prefix.decode(): iri.decode(errors="replace") for prefix, iri in _DECLARATION.findall(data)}
    own = {prefix: iri for prefix, iri in declared.items() if prefix.startswith("termkin.")}
    ids = pl.concat([lines["id"], lines["subject_id"]]).drop_nulls().unique()
    originals = {each: _original_id(each, own) for each in ids} if own else {}
    found, is_curated = word("id") != NO_TERM.lower(), word("justification") == _CURATED.lower()
    verdict = pl.when(found).then(pl.lit(Status.ACCEPT.value)).otherwise(pl.lit(Status.NONE.value))
    prefix = pl.col("subject_id").str.extract("^([^:]+):")
    source = pl.coalesce(_expanded(lines["subject_source"], declared), "subject_source", prefix)
    lines = lines.with_columns(
        reviewer_if(is_curated),
        pl.col("subject_id").replace(originals),
        pl.when(found).then(pl.col("id").replace(originals)).alias("id"),
        iri=pl.when(found).then(_expanded(lines["id"], declared)),
        subject_iri=_expanded(lines["subject_id"], declared),
        subject_source=pl.when(~prefix.is_in(["text", "code"])).then(source),
        relation=pl.when(found).then("relation"),
        status=pl.col("status").fill_null(pl.when(is_curated).then(verdict)),
        rejected=word("modifier").eq_missing("not"),
        chosen=word("role").ne_missing("candidate"),
    )
    return lines.with_columns(rank=rank_in_order() if lines["role"].count() else rank_by("confidence"))


def _expanded(ids: pl.Series, declared: dict[str, str]) -> pl.Series:
    """The IRI of each id whose prefix the file declares."""
    ids = ids.str.strip_chars()
    is_declared = ids.str.extract("^([^:]+):").is_in(list(declared))
    return iris(pl.select(pl.when(is_declared).then(ids)).to_series(), declared)


def _original_id(curie: str, own: dict[str, str]) -> str:
    """Undo a prefix that was invented for an id that had none."""
    prefix, _, local = curie.partition(":")
    if prefix not in own:
        return curie
    return unquote(local) if own[prefix] == BARE_CODES else own[prefix] + local
