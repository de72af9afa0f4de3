"""Reports as one HTML file, with no script and nothing to fetch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from termkin._version import __version__
from termkin.formats.html.blocks import Axis, Bar, Bars, Histogram, Lines, Series, Table
from termkin.storage import atomic_write

__all__ = ["Axis", "Bar", "Bars", "Figure", "Histogram", "Lines", "Page", "Section", "Series", "Table"]


@dataclass(frozen=True)
class Figure:
    """A headline number. Figures take the colours of the charts' series, in order."""

    label: str
    value: str
    note: str


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    blocks: Sequence[Table | Bars | Lines | Histogram]


@dataclass(frozen=True)
class Page:
    title: str
    facts: Sequence[tuple[str, str]]
    figures: Sequence[Figure]
    sections: Sequence[Section]

    def write(self, path: Path) -> None:
        import jinja2

        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__name__, "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        html = environment.get_template("page.html").render(page=self, version=__version__)
        with atomic_write(path) as draft:
            draft.write_text(html, encoding="utf-8")
