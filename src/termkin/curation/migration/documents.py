"""Migrating an OAEI alignment or a FHIR ConceptMap in place."""

import json
from typing import Any
from xml.dom import minidom

import polars as pl

from termkin.curation.migration.remarks import remarks
from termkin.errors import InputError
from termkin.formats.files import decode
from termkin.formats.mappings.lines import MIGRATION_COLUMNS
from termkin.formats.naming import NAMESPACE, releases_of
from termkin.ontology import Ontology

Edits = dict[tuple[str | None, str | None], tuple[dict[str, Any], dict[str, str]]]


def _edits(targets: pl.DataFrame) -> Edits:
    """For each subject and term: its line, and the remarks on it that are not empty."""
    said = remarks(targets.with_row_index("index"), "index", len(targets))
    return {
        (_trimmed(target["subject_id"]), target["id"]): (
            target,
            {name: text for name, text in remark.items() if text},
        )
        for target, remark in zip(targets.iter_rows(named=True), said.iter_rows(named=True), strict=True)
    }


def _trimmed(value: object) -> str | None:
    return None if value is None else str(value).strip()


def migrated_oaei(data: bytes, targets: pl.DataFrame, new: Ontology) -> bytes:
    """With minidom, which keeps the file's comments and prefixes."""
    document: Any = minidom.parseString(data)
    edits = _edits(targets)
    document.documentElement.setAttribute("xmlns:termkin", NAMESPACE)
    for release in document.getElementsByTagNameNS(NAMESPACE, "release"):
        for node in release.childNodes:
            node.nodeValue = releases_of(new.sources)
    for entity in document.getElementsByTagNameNS("*", "entity1"):
        cell = entity.parentNode
        parts = {part.localName: part for part in cell.childNodes if isinstance(part, minidom.Element)}
        subject, term, label = (_value(parts.get(name)) for name in ("entity1", "entity2", "label"))
        if not (
            edit := edits.get((_trimmed(subject and subject.nodeValue), _trimmed(term and term.nodeValue)))
        ):
            continue
        target, said = edit
        if target["followed"]:
            term.nodeValue = target["spelled"]
        if label and target["new_label"]:
            label.nodeValue = target["new_label"]
        for name in parts.keys() & set(MIGRATION_COLUMNS):
            cell.removeChild(parts[name])
        for name, text in said.items():
            remark = cell.appendChild(document.createElementNS(NAMESPACE, f"termkin:{name}"))
            remark.appendChild(document.createTextNode(text))
    return bytes(document.toxml("utf-8")) + b"\n"


def _value(element: minidom.Element | None) -> Any:
    """The attribute or text that holds an element's value."""
    if element is None:
        return None
    attributes = (
        each for inner in (element, *element.getElementsByTagName("*")) for each in inner.attributes.values()
    )
    return next((each for each in attributes if each.localName in ("resource", "about")), element.firstChild)


def migrated_fhir(data: bytes, targets: pl.DataFrame, new: Ontology) -> bytes:
    concept_map, edits = json.loads(decode(data, "the ConceptMap")), _edits(targets)
    for group in concept_map.get("group", ()):
        for element in group["element"]:
            for entry in element.get("target") or [element]:
                code = None if entry is element else entry.get("code")
                if edit := edits.get((_trimmed(element["code"]), _trimmed(code))):
                    try:
                        _edit_target(entry, group, *edit)
                    except (TypeError, AttributeError) as error:
                        raise InputError(f"the ConceptMap is malformed at {element['code']}") from error
    return json.dumps(concept_map, ensure_ascii=False, indent=2).encode() + b"\n"


def _edit_target(
    entry: dict[str, Any], group: dict[str, Any], target: dict[str, Any], said: dict[str, str]
) -> None:
    if target["followed"]:
        entry["code"] = target["spelled"]
    if release := target["release"]:
        entry |= {"display": target["new_label"]} if "display" in entry else {}
        if "targetVersion" in group:
            group["targetVersion"] = release
        elif "|" in group.get("target", ""):
            group["target"] = f"{group['target'].partition('|')[0]}|{'%20'.join(release.split())}"
    others = [
        each
        for each in entry.get("extension", ())
        if not each.get("url", "").startswith(f"{NAMESPACE}migration_")
    ]
    entry["extension"] = others + [
        {"url": NAMESPACE + name, "valueString": text} for name, text in said.items()
    ]
