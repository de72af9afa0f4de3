"""Post-composed terms, such as "the anterior region that is part of the maxilla"."""

import re
from dataclasses import dataclass
from typing import Self

from termkin.errors import InputError
from termkin.formats.files import MAX_NESTING
from termkin.ontology.identifiers import curie


@dataclass(frozen=True, order=True)
class Expression:
    """A term, narrowed by pairs of a relation and a filler."""

    term: str
    qualifiers: tuple[tuple[str, "Expression"], ...] = ()

    @classmethod
    def parse(cls, written: str) -> Self:
        """Read `A and part_of some (B)`, as in Manchester syntax, or `A^part_of(B)`, as in OBO."""
        tokens = re.findall(r"[()^]|[^\s()^<>]+", written)[::-1]
        try:
            expression = cls._read(tokens, 0)
            if not tokens:
                return expression
        except (IndexError, SyntaxError):
            pass
        raise InputError(f"{written[:100]!r} is neither a term's id nor of the form A and part_of some (B)")

    @classmethod
    def _read(cls, tokens: list[str], depth: int) -> Self:
        head = cls._operand(tokens, depth)
        qualifiers = list(head.qualifiers)
        while _took(tokens, "and") or _took(tokens, "^"):
            is_bracketed = _took(tokens, "(")
            relation = _name(tokens)
            if not _took(tokens, "some") and tokens[-1] != "(":
                raise SyntaxError
            qualifiers.append((relation, cls._operand(tokens, depth)))
            if is_bracketed and not _took(tokens, ")"):
                raise SyntaxError
        return cls(head.term, tuple(sorted(set(qualifiers))))

    @classmethod
    def _operand(cls, tokens: list[str], depth: int) -> Self:
        if not _took(tokens, "("):
            return cls(_name(tokens))
        if 4 * depth > MAX_NESTING:  # Comparing and printing take several frames for each level.
            raise InputError(f"a term is nested past the limit of {MAX_NESTING // 4} levels")
        inner = cls._read(tokens, depth + 1)
        if not _took(tokens, ")"):
            raise SyntaxError
        return inner

    def __str__(self) -> str:
        return self.term + "".join(f" and {relation} some ({filler})" for relation, filler in self.qualifiers)


def _took(tokens: list[str], wanted: str) -> bool:
    if found := bool(tokens) and tokens[-1].lower() == wanted:
        tokens.pop()
    return found


def _name(tokens: list[str]) -> str:
    if tokens[-1] in "()^":
        raise SyntaxError
    return curie(tokens.pop())
