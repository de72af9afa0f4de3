"""Character states and their phenotypes, from NeXML as Phenex saves it."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from termkin.errors import InputError
from termkin.formats.ontologies.safe_xml import elements

_ROLES = ("{*}bearer", "{*}quality", "{*}quality/{*}related_entity")


def statements(path: Path) -> Iterator[tuple[str | None, ...]]:
    """The character's label, the state's label, entity, quality and related entity of each annotation."""
    parts = elements(path)
    if not next(parts).tag.endswith("nexml"):
        raise InputError(f"{path}: this XML is not NeXML")
    for part in parts:
        blocks = {block.get("id"): block for block in part.iterfind("{*}format/{*}states")}
        for character in part.iterfind("{*}format/{*}char"):
            # Characters that share their states share the annotations too, which then describe only one.
            for state in blocks.pop(character.get("states"), ()):
                for phenotype in state.iterfind(".//{*}phenotype_character"):
                    terms = (_written(phenotype.find(f"{role}/{{*}}typeref")) for role in _ROLES)
                    yield character.get("label"), state.get("label"), *terms


def _written(reference: Element | None) -> str | None:
    if reference is None or not (written := reference.get("about")):
        return None
    for qualifier in reference.iterfind("{*}qualifier"):
        filler = _written(qualifier.find("{*}holds_in_relation_to/{*}typeref"))
        if filler and qualifier.get("relation"):
            written += f" and {qualifier.get('relation')} some ({filler})"
    return written
