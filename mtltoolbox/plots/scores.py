"""Held-out scores of several methods."""

from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mtltoolbox.errors import NotApplicable, suggest
from mtltoolbox.plots.canvas import BLUE, GREY, MOST_NAMES, RED, SMALL, axes, literal, name_ticks
from mtltoolbox.plots.fitted import spaced, task_label
from mtltoolbox.text import four_figures
from mtltoolbox.tuning.metrics import Metric


class Scores(Protocol):
    """What these plots need of the result of `compare`."""

    @property
    def metric(self) -> Metric: ...

    @property
    def ranking(self) -> list[str]: ...

    def summary(self) -> pd.DataFrame: ...

    def beats(self, method: str, other: str) -> bool: ...

    def gains(self, method: str, other: str) -> pd.Series: ...


def comparison(result: Scores, *, ax: Axes | None = None) -> Axes:
    """Each method's paired difference from the best with its 95% interval, and its score on the right."""
    best, metric = result.ranking[0], literal(result.metric.name)
    summary = result.summary().loc[result.ranking]
    rows = np.arange(len(summary))
    is_beaten = np.array([result.beats(best, method) for method in result.ranking])

    ax = axes(ax, rows=1.5 * len(rows) - 3)
    ax.axvline(0, color="black", linewidth=0.8)
    for chosen, colour, label in ((~is_beaten, BLUE, "cannot be told from the best"), (is_beaten, GREY, "worse")):
        if chosen.any():
            part = summary[chosen]
            ax.hlines(rows[chosen], part["difference_low"], part["difference_high"], color=colour, linewidth=2)
            ax.plot(part["difference"], rows[chosen], "o" if colour == BLUE else "s", color=colour, label=label)
    ax.set_yticks(rows, [literal(method, 40) for method in result.ranking])
    ax.locator_params(axis="x", nbins=5)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    interval = ", with its 95% interval" * int(summary["difference_low"].notna().any())
    ax.set_xlabel(f"difference in {metric} from {literal(best)}{interval}")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=SMALL + 1)
    right = ax.secondary_yaxis("right")
    right.set_yticks(rows, [format(score, four_figures(summary["score"].iloc[0])) for score in summary["score"]])
    right.set_ylabel(metric)
    return ax


def gains(result: Scores, method: str | None = None, *, over: str = "independent", ax: Axes | None = None) -> Axes:
    """By how much each task scores better under `method` than under `over`, the largest gain first.

    `method` is by default the best of the others. A task whose metric was never defined is left out.
    """
    if method is None:
        method = next((label for label in result.ranking if label != over), None)
    if method is None:
        raise NotApplicable(f"No method but {over} finished.")
    for label in (method, over):
        if label not in result.ranking:
            raise NotApplicable(f"{label!r} is not among the methods that finished. {suggest(label, result.ranking)}")
    every = result.gains(method, over).dropna().sort_values(ascending=False, kind="stable")
    if every.empty:
        raise NotApplicable(f"No task has a score under both {method} and {over}.")
    shown = every.iloc[spaced(len(every))]

    ax = axes(ax)
    ax.bar(range(len(shown)), shown, 0.8 if len(shown) < 100 else 1, color=np.where(shown < 0, RED, BLUE))
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set_xlim(-1, len(shown))
    if len(shown) <= MOST_NAMES:
        name_ticks(ax.xaxis, shown.index.tolist(), longest=20)
    else:
        _name_extremes(ax, every)
    ax.set_xlabel(task_label(len(shown), len(every), "the largest gain first"))
    ax.set_ylabel(f"{'rise' if result.metric.higher_is_better else 'fall'} in {literal(result.metric.name)}")
    counts = f"{(every > 0).sum():,} better, {(every < 0).sum():,} worse"
    ax.set_title(f"{literal(method)} against {literal(over)}: {counts}", fontsize=SMALL + 2)
    return ax


def _name_extremes(ax: Axes, falling: pd.Series) -> None:
    ax.set_xticks([])
    ends = {"largest gains": falling[falling > 0].head(5), "largest losses": falling[falling < 0].iloc[::-1].head(5)}
    lines = [f"{end}: {', '.join(literal(task, 14) for task in part.index)}" for end, part in ends.items() if len(part)]
    ax.text(0.98, 0.97, "\n".join(lines), transform=ax.transAxes, ha="right", va="top", fontsize=SMALL)
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.12 * (high - low))
