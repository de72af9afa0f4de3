"""What is no ontology gets one line that names the file and the cause."""

import gzip
import random
from pathlib import Path

import pytest

from termkin import InputError
from termkin.formats.ontologies import load

SAMPLES = Path(__file__).parent / "samples" / "ontologies"
RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://example.org/">{}</rdf:RDF>'
TURTLE = """@prefix : <http://www.w3.org/2002/07/owl#> .
@prefix r: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
"""
LAUGHS = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
DEEP = 50_000


def with_entities(declarations, text):
    return f"<!DOCTYPE r [{declarations}]>" + RDF.format(f"<Class><label>{text}</label></Class>")


def cut(suffix):
    text = (SAMPLES / f"lungs.{suffix}").read_text("utf-8")
    return text[: text.index("childhood")]


CASES = {
    "empty": ("", "empty"),
    "binary": (random.Random(0).randbytes(5000), "not text"),
    "web page": ("\n<!DOCTYPE html>\n<html><body>404 Not Found<br></body></html>", "web page"),
    "other XML": ('<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "its root is <Error>"),
    "other JSON": ('{"message": "Not Found"}', "not an OBO Graph"),
    "prose": ("Too many requests.\nTry again later.", "not an ontology"),
    "header only": ("format-version: 1.2\n", "no terms"),
    "Manchester": ("Prefix: : <http://example.org/>\nOntology: <http://example.org/o>\n", "Manchester"),
    "cut obo": ("".join(f"[Term]\nid: X:{n}\nis_a: X:{n + 50}\n" for n in range(30)) + "[Te", "cut short"),
    "cut gzip": (gzip.compress((SAMPLES / "lungs.obo").read_bytes())[:-40], "cut short"),
    **{f"cut {suffix}": (cut(suffix), "cut short") for suffix in ("owl", "owx", "ofn", "ttl", "json")},
    "nested entities": (with_entities(f'<!ENTITY e0 "ha">{LAUGHS}', "&e9;"), "entities expand"),
    "repeated entity": (with_entities(f'<!ENTITY e "{"a" * 9000}">', "&e;" * 100_000), "entities expand"),
    "external entity": (with_entities('<!ENTITY e SYSTEM "lungs.obo">', "&e;"), "external"),
    "deep XML": (RDF.format("<a>" * DEEP + "</a>" * DEEP), "nested"),
    "deep JSON": ('{"graphs": ' + "[" * DEEP + "]" * DEEP + "}", "nested"),
    "deep functional": ("Ontology(SubClassOf(:a " + "ObjectUnionOf(" * DEEP + ")" * DEEP + "))", "nested"),
    "deep Turtle": (
        TURTLE + ":a :equivalentClass " + "[ :complementOf " * DEEP + ":b" + "]" * DEEP + ".",
        "nested",
    ),
    "deep triple terms": (
        TURTLE + ":a :b " + "<<( :a :b " * DEEP + ":c" + ")>>" * DEEP + ".",
        "triple terms",
    ),
    "circular list": (TURTLE + ":a :unionOf _:l . _:l r:first :b ; r:rest _:l .", "circular"),
    "XML bomb": (
        gzip.compress(RDF[:-12].encode()) + gzip.compress(b"<a/>" * 2**22) * 100,
        "decompressed size",
    ),
    "bomb": (gzip.compress(b"[Term]\n") + gzip.compress(b"\n" * 2**24) * 1000, "decompressed size"),
}


@pytest.mark.parametrize("case", CASES)
def test_refusal(tmp_path, case):
    content, cause = CASES[case]
    path = tmp_path / "given.obo"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(InputError) as refusal:
        load(path)
    name, _, message = str(refusal.value).partition(": ")
    assert name == str(path)
    assert cause in message
    assert "\n" not in message


def test_a_folder_must_hold_one_ontology(tmp_path):
    with pytest.raises(InputError, match="no ontology"):
        load(tmp_path)
    with pytest.raises(InputError, match="several ontologies"):
        load(SAMPLES)
