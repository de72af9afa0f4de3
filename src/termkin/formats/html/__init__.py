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
        write_page(path, __name__, "page.html", page=self, version=__version__)


def write_page(path: Path, package: str, template: str, **values: object) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with atomic_write(path) as draft:
        draft.write_text(environment.get_template(template).render(values), encoding="utf-8")
