"""Figures, named axes and heat maps."""

import io
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, Locator

from mtltoolbox.data.arrays import Array
from mtltoolbox.text import one_line

BLUE, RED, GREY = "#2166ac", "#b2182b", "#8a929c"
#: Font size of names and legends, in points.
SMALL = 8
#: This many names fit along a side of a new figure.
MOST_NAMES = 45
_WIDTH, _HEIGHT = 8.0, 4.0


class ElasticFigure(Figure):
    """A figure made for one plot, which may therefore choose its height."""


def axes(ax: Axes | None, rows: float | None = None) -> Axes:
    """The caller's axes or new ones, with room for `rows` names down the side if the figure is ours."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(FigureClass=ElasticFigure, figsize=(_WIDTH, _HEIGHT), layout="constrained").subplots()
    if rows is not None and isinstance(ax.figure, ElasticFigure):
        ax.figure.set_figheight(1.9 + 0.17 * rows)
    return ax


def svg(draw: Callable[[Axes], object]) -> bytes:
    """A plot in matplotlib's default style, without pyplot. Its text is set by the browser, in any script."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": "mtltoolbox"}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = ElasticFigure(figsize=(_WIDTH, _HEIGHT), layout="constrained")
        draw(figure.subplots())
        file = io.BytesIO()
        figure.savefig(file, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return file.getvalue()


def literal(name: object, longest: int = 30) -> str:
    """A name that matplotlib shows as it is. A long one loses its middle, as names often differ at the end."""
    text = one_line(name)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")


class _RoomyLocator(Locator):
    """Every position whose name has room, worked out anew on resizing and zooming."""

    def __init__(self, side: Axis, count: int) -> None:
        self.side, self.count = side, count

    def __call__(self) -> Sequence[float]:
        low, high = sorted(self.side.get_view_interval())
        ax = self.side.axes
        points = 72 * (ax.bbox.width if self.side is ax.xaxis else ax.bbox.height) / ax.figure.dpi
        crowding = (high - low) * (SMALL + 1) / max(points, 1)
        step = 1 if crowding <= 1 else math.ceil(1.4 * crowding)
        return list(range(max(0, math.ceil(low)), min(self.count, math.floor(high) + 1), step))


def name_ticks(side: Axis, names: Sequence[Any], longest: int = 30) -> None:
    """Name the positions 0, 1, 2, ..., as many as can be read."""

    def name(position: float, _: int) -> str:
        return literal(names[round(position)], longest) if 0 <= round(position) < len(names) else ""

    side.set_major_locator(_RoomyLocator(side, len(names)))
    side.set_major_formatter(FuncFormatter(name))
    side.set_tick_params(labelsize=SMALL, length=2, labelrotation=90 if side is side.axes.xaxis else 0)


def heat_map(ax: Axes, values: Array, label: str, limits: tuple[float, float] | None = None) -> None:
    """Red is positive, blue negative and white zero. Behind NaN the axes' own colour shows."""
    peak = float(np.nanmax(np.abs(values), initial=0)) or 1.0
    low, high = limits or (-peak, peak)
    colours = ListedColormap(mpl.colormaps["RdBu_r"](np.linspace(0 if low < 0 else 0.5, 1, 255)))
    image = ax.imshow(values, colours, vmin=low, vmax=high, aspect="auto", interpolation="nearest")
    ax.grid(False)
    bar = ax.figure.colorbar(image, ax=ax, fraction=0.04, pad=0.02, extend="both" if peak > 1.001 * high else "neither")
    bar.set_label(label, fontsize=SMALL + 1)
    bar.ax.tick_params(labelsize=SMALL)


def mark_gaps(ax: Axes, values: Array, meaning: str) -> None:
    """Hatch the cells that are NaN, and say what they mean."""
    if np.isnan(values).any():
        style: dict[str, Any] = {"facecolor": "#d0d0d0", "edgecolor": "#606060", "hatch": "////", "linewidth": 0}
        ground = ax.add_patch(Rectangle((0, 0), 1, 1, transform=ax.transAxes, zorder=-1, **style))
        ax.legend([ground], [meaning], loc="lower right", bbox_to_anchor=(1, 1), frameon=False, fontsize=SMALL)


def side_legend(ax: Axes, title: str | None = None) -> None:
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=SMALL, title=title, title_fontsize=SMALL)
