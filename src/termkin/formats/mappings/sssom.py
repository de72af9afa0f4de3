"""SSSOM 1.0 TSV."""

import json
import re
from typing import IO
from urllib.parse import unquote

import polars as pl

from termkin._version import __version__
from termkin.formats.mappings.export import BARE_CODES, NAMESPACE, Export, quoted, source_iri, subject_ids
from termkin.formats.mappings.lines import by_subject, pick, rank_by, rank_in_order, translate, word
from termkin.formats.tables.writing import write_delimited
from termkin.ontology.identifiers import OBO, iri_prefix
from termkin.results import Relation, Status
from termkin.storage import digest

NO_TERM = "sssom:NoTermFound"

_PREDICATES = {
    Relation.EXACT.value: "skos:exactMatch",
    Relation.BROADER.value: "skos:broadMatch",
    Relation.NARROWER.value: "skos:narrowMatch",
    Relation.RELATED.value: "skos:relatedMatch",
}
_UNKNOWN_RELATION = "skos:closeMatch"
_EXTENSIONS = ("status", "role", "part")
_CURIE = re.compile(r"([A-Za-z][A-Za-z0-9_.-]*):([A-Za-z0-9_.:/#%+-]+)")
_OWN_PREFIX = re.compile(rb'^#\s+"?(termkin\.\d+)"?: "([^"\n]*)"', re.MULTILINE)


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
            return self._under(BARE_CODES, quoted(pl.Series([identifier])).item())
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
    terms, of_terms = mappings.matches.select("id", "iri"), mappings.subjects is not None
    if mappings.subjects is not None:
        terms = pl.concat([terms, mappings.subjects.select(id="subject_id", iri="subject_iri")])
    terms = terms.unique("id", keep="first", maintain_order=True)
    curies = pl.Series([prefixes.curie(*term) for term in terms.iter_rows()], dtype=pl.String)
    sources = {source.name: prefixes.curie(source_iri(source)) for source in mappings.sources}
    releases = {source.name: source.release for source in mappings.sources}
    file.write(_header(export, prefixes.declared).encode())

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
    predicate = translate(pl.col("relation"), _PREDICATES).fill_null(_UNKNOWN_RELATION)
    batches = (
        lines.select(
            subject_id=pl.col("subject_id").replace(terms["id"], curies) if of_terms else subject_ids(lines),
            subject_label="text",
            predicate_id=pl.when(none).then(pl.lit(_PREDICATES[Relation.EXACT])).otherwise(predicate),
            object_id=pl.col("id").replace(terms["id"], curies).fill_null(NO_TERM),
            object_label="label",
            mapping_justification=justification,
            **origins,
            object_source=translate(ontology, sources),
            object_source_version=translate(ontology, releases),
            confidence=pl.col("confidence").round(3),
            match_string="matched_name",
            similarity_score=pl.col("score").clip(0, 1).round(3),
            similarity_measure=pl.when(~none).then(pl.lit(mappings.method)),
            comment=pl.when("chosen").then("reason"),
            ext_status="status",
            ext_role=pl.when("chosen").then(pl.lit("answer")).otherwise(pl.lit("candidate")),
            ext_part="part",
        )
        for lines in export.lines(candidates=True)
    )
    write_delimited(batches, file, "\t")


def _header(export: Export, curie_map: dict[str, str]) -> str:
    mappings = export.mappings
    content = (
        export.releases,
        mappings.method,
        mappings.answers.hash_rows().sum(),
        mappings.matches["id"].hash().sum(),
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
    for slot in _EXTENSIONS:
        lines += [f"  - slot_name: ext_{slot}", f"    property: termkin:{slot}"]
    return "".join(f"#{line}\n" for line in lines)


def read_sssom(frame: pl.DataFrame, data: bytes) -> pl.DataFrame:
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
        status="ext_status",
        role="ext_role",
    )
    own = {prefix.decode(): iri.decode(errors="replace") for prefix, iri in _OWN_PREFIX.findall(data)}
    ids = pl.concat([lines["id"], lines["subject_id"]]).drop_nulls().unique()
    originals = {each: _original_id(each, own) for each in ids} if own else {}
    found = word("id") != NO_TERM.lower()
    verdict = pl.when(found).then(pl.lit(Status.ACCEPT.value)).otherwise(pl.lit(Status.NONE.value))
    curated = pl.when(word("justification") == "semapv:manualmappingcuration").then(verdict)
    lines = by_subject(lines.drop_nulls("id")).with_columns(
        pl.col("subject_id").replace(originals),
        pl.when(found).then(pl.col("id").replace(originals)).alias("id"),
        relation=pl.when(found).then("relation"),
        status=pl.col("status").fill_null(curated),
        rejected=word("modifier").eq_missing("not"),
        chosen=word("role").ne_missing("candidate"),
    )
    return lines.with_columns(rank=rank_in_order() if lines["role"].count() else rank_by("confidence"))


def _original_id(curie: str, own: dict[str, str]) -> str:
    """Undo a prefix that was invented for an id that had none."""
    prefix, _, local = curie.partition(":")
    if prefix not in own:
        return curie
    return unquote(local) if own[prefix] == BARE_CODES else own[prefix] + local
