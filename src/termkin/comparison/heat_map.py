"""Similarities as a clustered heat map: a picture, or a page to zoom and search."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints
from termkin.comparison.reading import cleaned
from termkin.comparison.traits import Traits
from termkin.errors import InputError, needs_extra
from termkin.formats.files import File
from termkin.formats.html import write_page
from termkin.formats.tables.writing import check_path
from termkin.storage import atomic_write

MAX_IN_PICTURE, MAX_IN_PAGE = 300, 5_000
_PICTURES = (".png", ".svg", ".pdf")
_WORTH_ORDERING = 1_000  # The best order of the leaves takes cubic time.
_LABEL_LENGTH = 60
_CELL_INCHES, _TREE_INCHES, _MOST_PIXELS = 0.17, 1.3, 6_000
_COLOURS = ("#ffffff", "#c6e6c9", "#58b9c0", "#226cac", "#0b1d58")


@dataclass(frozen=True, eq=False)
class Axis:
    """`order` lists the traits from first to last. `branches` has each fork's four corners: place, height."""

    order: Ints
    labels: list[str]
    branches: Floats

    @classmethod
    def of(cls, similarities: Floats, topics: Floats, texts: pl.Series) -> Self:
        from scipy.cluster import hierarchy
        from scipy.spatial.distance import pdist, squareform

        count = len(texts)
        if count == 1:
            return cls(np.zeros(1, int), texts.to_list(), np.empty((0, 4, 2)))
        distances = np.sqrt(4 * (1 - squareform(similarities, checks=False)) + pdist(topics, "sqeuclidean"))
        tree = hierarchy.linkage(distances, "ward", optimal_ordering=count <= _WORTH_ORDERING)
        order = hierarchy.leaves_list(tree)
        places, children = (np.argsort(order) + 0.5).tolist(), tree[:, :2].astype(int)
        for left, right in children.tolist():
            places.append((places[left] + places[right]) / 2)
        heights = np.append(np.zeros(count), tree[:, 2] / max(tree[-1, 2], 1e-9))
        corners = np.column_stack(
            [heights[children[:, 0]], heights[count:], heights[count:], heights[children[:, 1]]]
        )
        branches = np.stack([np.array(places)[children.repeat(2, axis=1)], corners], axis=2)
        return cls(order, texts.gather(order).to_list(), branches)


@dataclass(frozen=True, eq=False)
class HeatMap:
    """Each different trait once, clustered by Ward's method. `cells` is in the axes' order."""

    cells: Floats
    down: Axis
    across: Axis

    @classmethod
    def of(cls, sides: list[pl.Series], matrix: Floats, topics: Floats) -> Self:
        """`matrix` and `topics` are of the texts of one side or two. Topics only help to cluster them."""
        matrix, parts = np.nan_to_num(matrix), (slice(len(sides[0])), slice(-len(sides[-1]), None))
        axes = [
            Axis.of(matrix[part, part], topics[part], side) for part, side in zip(parts, sides, strict=False)
        ]
        return cls(matrix[parts][np.ix_(axes[0].order, axes[-1].order)], axes[0], axes[-1])

    def write(self, path: File) -> None:
        """As .html, or with the `plot` extra as .png, .svg or .pdf."""
        path = Path(path)
        if _is_picture(path, max(self.cells.shape)):
            with atomic_write(path) as draft:
                self._write_picture(draft)
            return
        down, across = (
            {"labels": axis.labels, "branches": axis.branches.round(3).tolist()}
            for axis in (self.down, self.across)
        )
        percents = base64.b64encode(np.rint(100 * self.cells).astype(np.int8).tobytes()).decode()
        data = {"down": down, "across": across, "percents": percents, "colours": _COLOURS}
        write_page(path, __package__, "heat_map.html", data=data)

    def _write_picture(self, path: Path) -> None:
        from matplotlib import rc_context
        from matplotlib.collections import LineCollection
        from matplotlib.colors import LinearSegmentedColormap
        from matplotlib.figure import Figure

        rows, columns = self.cells.shape
        heights, widths = ([_TREE_INCHES, max(count * _CELL_INCHES, 1)] for count in (rows, columns))
        figure = Figure((sum(widths), sum(heights)))
        margins = {"left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.01, "hspace": 0.01}
        (corner, top), (left, main) = figure.subplots(
            2, 2, width_ratios=widths, height_ratios=heights, gridspec_kw=margins
        )
        colours = LinearSegmentedColormap.from_list("similarity", _COLOURS)
        image = main.imshow(self.cells, colours, vmin=0, vmax=1, aspect="auto", interpolation="none")
        main.set_xticks(range(columns), map(_shortened, self.across.labels), rotation=90, parse_math=False)
        main.set_yticks(range(rows), map(_shortened, self.down.labels), parse_math=False)
        main.tick_params(labelsize=9, length=0, labelleft=False, labelright=True)
        top.add_collection(LineCollection(list(self.across.branches), colors="0.3", linewidths=0.8))
        left.add_collection(LineCollection(list(self.down.branches[..., ::-1]), colors="0.3", linewidths=0.8))
        top.set(xlim=(0, columns), ylim=(0, 1.03))
        left.set(ylim=(rows, 0), xlim=(1.03, 0))
        for axes in (corner, top, left):
            axes.axis("off")
        figure.colorbar(
            image, corner.inset_axes((0.1, 0.6, 0.75, 0.12)), orientation="horizontal", label="Similarity"
        )
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "termkin"}):
            figure.savefig(
                path, bbox_inches="tight", dpi=min(150, _MOST_PIXELS / max(figure.get_size_inches()))
            )


def check_plot(path: Path, lists: Iterable[Traits], inputs: Iterable[File | None]) -> None:
    """Refuse, before the work starts, a plot that cannot be drawn or that would replace an input."""
    _is_picture(path, max(len(shown(each)) for each in lists))
    check_path(path, inputs)


def _is_picture(path: Path, traits: int) -> bool:
    if path.suffix.lower() == ".html":
        return False
    if path.suffix.lower() not in _PICTURES:
        raise InputError(f"{path}: end the name of a plot with .html, {', '.join(_PICTURES)}")
    _check_size(traits, MAX_IN_PICTURE, "end its name with .html, for a page that zooms")
    with needs_extra("plot"):
        import matplotlib  # noqa: F401
    return True


def _check_size(traits: int, limit: int, advice: str) -> None:
    if traits > limit:
        raise InputError(f"{traits:,} traits are past this plot's limit of {limit:,}; {advice}")


def shown(traits: Traits) -> pl.Series:
    """The different texts, as labels."""
    texts = cleaned(traits.frame["text"]).str.replace_all(r"[\s\p{C}]+", " ").unique(maintain_order=True)
    if (texts == "").all():
        raise InputError(f"{traits.name}: there is no trait to plot")
    _check_size(len(texts), MAX_IN_PAGE, "plot a part of them")
    return texts.filter(texts != "")


def _shortened(label: str) -> str:
    """Long labels tend to differ at their ends."""
    half = _LABEL_LENGTH // 2
    return label if len(label) <= _LABEL_LENGTH else f"{label[:half]}…{label[1 - half :]}"
