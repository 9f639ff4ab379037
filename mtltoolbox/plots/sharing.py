"""What the tasks share: their coefficients, and how alike these are."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mtltoolbox.data.arrays import Array
from mtltoolbox.errors import NotApplicable
from mtltoolbox.plots.canvas import MOST_NAMES, axes, heat_map, mark_gaps, name_ticks
from mtltoolbox.plots.fitted import (
    alike_together,
    coefficient_table,
    feature_label,
    fitted,
    largest,
    spaced,
    task_label,
    typical_size,
)
from mtltoolbox.regularizers.findings import LowRank

_ALIKE = "similar ones side by side"


def coefficients(
    model: Any, *, standardize: bool = True, sort: bool | None = None, max_features: int = 40, ax: Axes | None = None
) -> Axes:
    """A heat map of features × tasks. What a task never measured is hatched.

    model: a fitted linear model, or a DataFrame of tasks × features, such as a planted truth.
    standardize: show the coefficients of the scaled problem, which do not depend on units; otherwise `coef_`.
    sort: put similar tasks side by side. By default, when there are too many to name them all.
    max_features: how many of the strongest features to show.
    """
    if max_features < 1:
        raise ValueError(f"max_features must be at least 1, not {max_features!r}.")
    if isinstance(model, pd.DataFrame):
        table, units, comparable = model, "coefficient", model
    else:
        table, units = coefficient_table(model, standardize)
        comparable = table if standardize else coefficient_table(model, True)[0]
    kept = largest(typical_size(comparable.to_numpy(float), axis=0), max_features)
    tasks = spaced(len(table))
    is_sorted = len(tasks) > MOST_NAMES if sort is None else sort
    if is_sorted:
        tasks = tasks[alike_together(comparable.iloc[tasks, kept].to_numpy(float))]
    values = table.iloc[tasks, kept].to_numpy(float).T

    ax = axes(ax, rows=max(len(kept), 8))
    heat_map(ax, values, units, _bulk(values))
    mark_gaps(ax, values, "never measured")
    name_ticks(ax.xaxis, table.index[tasks].tolist(), longest=20)
    name_ticks(ax.yaxis, table.columns[kept].tolist())
    ax.set_xlabel(task_label(len(tasks), len(table), _ALIKE * is_sorted))
    ax.set_ylabel(feature_label(len(kept), table.shape[1]))
    return ax


def relatedness(model: Any, *, sort: bool = True, ax: Axes | None = None) -> Axes:
    """A heat map of tasks × tasks, with similar ones side by side if `sort`.

    It shows the correlation of the task covariance if the method learns one. Otherwise it shows the cosine between
    two tasks' standardised coefficients, over the features that both measured.
    """
    model = fitted(model, "tasks_", "")
    names = pd.Index(model.tasks_)
    if len(names) < 2:
        raise NotApplicable("There is only one task.")
    tasks = spaced(len(names))
    similarity, label = _similarity(model, tasks)
    if np.isnan(similarity).all():
        raise NotApplicable("Every coefficient is zero, so the tasks cannot be told apart.")
    least = float(np.nanmin(similarity))
    if least > 1 - 1e-6 and not np.isnan(similarity).any():
        raise NotApplicable("All tasks have the same coefficients, up to their size.")
    order = alike_together(similarity) if sort else np.arange(len(tasks))

    ax = axes(ax, rows=min(8 + len(tasks), 29))
    heat_map(ax, similarity[np.ix_(order, order)], label, (-1, 1) if least < 0 else (min(least, 1 - 1e-3), 1))
    mark_gaps(ax, similarity, "no coefficients to compare")
    for side in (ax.xaxis, ax.yaxis):
        name_ticks(side, names[tasks[order]].tolist(), longest=20)
    ax.set_xlabel(task_label(len(tasks), len(names), _ALIKE * sort))
    return ax


def _similarity(model: Any, tasks: Array) -> tuple[Array, str]:
    learnt = getattr(getattr(model, "structure_", None), "entries", {}).get("task_covariance")
    if isinstance(learnt, LowRank) and len(learnt.factor) == len(model.tasks_):  # not after `adapt`
        return _cosines(learnt.factor[tasks]), "learnt correlation"
    if isinstance(learnt, pd.DataFrame) and len(learnt) == len(model.tasks_):
        covariance = np.asarray(learnt)[np.ix_(tasks, tasks)]
        return _normalised(covariance, np.outer(covariance.diagonal(), covariance.diagonal())), "learnt correlation"
    table, units = coefficient_table(model, standardize=True)
    return _cosines(table.to_numpy()[tasks]), f"cosine between {units}s"


def _cosines(points: Array) -> Array:
    filled = np.nan_to_num(points)
    squared_lengths = filled**2 @ ~np.isnan(points).T
    return _normalised(filled @ filled.T, squared_lengths * squared_lengths.T)


def _normalised(products: Array, squares: Array) -> Array:
    return np.divide(products, np.sqrt(squares), out=np.full_like(products, np.nan), where=squares > 0)


def _bulk(values: Array) -> tuple[float, float] | None:
    """Colour limits that a few extreme cells cannot stretch."""
    sizes = np.abs(values[np.nan_to_num(values) != 0])
    if not sizes.size:
        return None
    top = float(np.quantile(sizes, 0.99, method="higher"))
    return -top, top
