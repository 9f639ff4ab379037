"""The facets of a factorized model and each one's task groups (Gupta et al. 2015, Figures 1, 2, 4 and 5)."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mtltoolbox.data.arrays import Array
from mtltoolbox.errors import NotApplicable
from mtltoolbox.plots.canvas import MOST_NAMES, SMALL, axes, heat_map, literal, name_ticks
from mtltoolbox.plots.fitted import feature_label, fitted, largest, scales, spaced, task_label

_NO_FACETS = "The model has no facets; oscar_mtl and go_mtl learn them."
#: A group narrower than this share of the tasks has no room for its label.
_NARROWEST = 0.05


def facets(model: Any, *, max_features: int = 40, ax: Axes | None = None) -> Axes:
    """A heat map of features × facets, in standardised units. Features of the same facets stand together."""
    if max_features < 1:
        raise ValueError(f"max_features must be at least 1, not {max_features!r}.")
    model = _factorized(model)
    feature_scale, target_scale = scales(model)
    table = model.structure_["facets"]
    penalized = pd.Index(model.feature_names_).get_indexer(table.index)
    basis = table.to_numpy() * feature_scale[penalized, None] / target_scale.mean()
    sizes = np.abs(basis)
    kept = largest(sizes.max(axis=1), max_features)
    is_minor = sizes[kept] <= sizes[kept].max(axis=1, keepdims=True) / 2
    kept = kept[np.lexsort([-sizes[kept].max(axis=1), *is_minor.T[::-1]])]

    ax = axes(ax, rows=max(len(kept), 8) - 2)
    heat_map(ax, basis[kept], "weight in the facet", None if (basis < 0).any() else (0, sizes.max()))
    name_ticks(ax.yaxis, table.index[kept].tolist())
    ax.set_xticks(range(basis.shape[1]))
    ax.set(xlabel="facet", ylabel=feature_label(len(kept), len(basis)))
    return ax


def task_groups(model: Any, *, sort: bool | None = None, ax: Axes | None = None) -> Axes:
    """A band for each facet, coloured by the tasks' signed loadings. Tasks whose loadings tie in size are a group.

    sort: order the tasks along each facet on its own, which shows the groups' sizes but no names. By default, when
        there are too many tasks to name. Otherwise each cell gives the task's sign and group.
    """
    model = _factorized(model)
    table = model.structure_["loadings"]
    target_scale = scales(model)[1][: len(table)]
    loadings = table.to_numpy().T * target_scale.mean() / target_scale
    n_facets, n_tasks = loadings.shape
    sort = n_tasks > MOST_NAMES if sort is None else sort
    has_groups = "task_groups" in model.structure_

    ax = axes(ax, rows=2.6 * n_facets)
    if sort:
        loadings = np.sort(loadings)[:, ::-1]
    tasks = spaced(n_tasks)
    heat_map(ax, loadings[:, tasks], "loading", (-1, 1))
    ax.hlines(np.arange(1, n_facets) - 0.5, -0.5, len(tasks) - 0.5, color="white", linewidth=4, zorder=2.5)
    ax.set_yticks(range(n_facets), _facet_names(model), fontsize=SMALL)
    if sort:
        ax.set(xticks=[], xlabel=task_label(n_tasks, n_tasks, "sorted along each facet on its own"))
        for facet, row in enumerate(loadings):
            _label_runs(ax, facet, row, len(tasks))
        return ax
    name_ticks(ax.xaxis, table.index[tasks].tolist(), longest=20)
    is_labelled = has_groups and n_tasks <= MOST_NAMES
    ax.set_xlabel(
        task_label(len(tasks), n_tasks, "each with its sign and, if tied with others, its group" * is_labelled)
    )
    if is_labelled:
        groups = model.structure_["task_groups"]["group"].to_numpy().reshape(loadings.shape)
        for facet, task in np.argwhere(groups):
            loading, group = loadings[facet, task], groups[facet, task]
            number = group if np.count_nonzero(groups[facet] == group) > 1 else ""
            _write(ax, (task, facet), f"{'−' if loading < 0 else '+'}\n{number}", loading)
    return ax


def _factorized(model: Any) -> Any:
    model = fitted(model, "structure_", _NO_FACETS)
    if "facets" not in model.structure_:
        raise NotApplicable(_NO_FACETS)
    if model.structure_["facets"].shape[1] == 0:
        raise NotApplicable("Every facet is zero at this alpha. Fit with a smaller one.")
    return model


def _facet_names(model: Any) -> list[str]:
    """Each facet's number over its two main features."""
    return [
        f"facet {facet}\n"
        + "\n".join(literal(name, 24) for name in names[:2])
        + f" and {len(names) - 2} more" * (len(names) > 2)
        for facet, names in enumerate(model.structure_["facet_features"])
    ]


def _label_runs(ax: Axes, facet: int, loadings: Array, width: int) -> None:
    """Mark the ends of runs of equal sorted loadings, and give each wide one's value and size."""
    values, starts, counts = np.unique(loadings.round(9), return_index=True, return_counts=True)
    tied = counts >= max(2, len(loadings) / 100)
    ends = np.union1d(starts[tied], (starts + counts)[tied]) * width / len(loadings) - 0.5
    ax.vlines(ends, facet - 0.5, facet + 0.5, color="black", linewidth=0.3)
    wide = (counts >= _NARROWEST * len(loadings)) & tied
    for value, start, count in zip(values[wide], starts[wide], counts[wide], strict=True):
        shown = f"{value:+.2f}".replace("-", "−") if value else "0"
        _write(ax, ((start + count / 2) * width / len(loadings) - 0.5, facet), f"{shown}\nn={count}", value)


def _write(ax: Axes, at: tuple[float, float], text: str, loading: float) -> None:
    ax.text(*at, text, ha="center", va="center", fontsize=SMALL - 1, color="white" if abs(loading) > 0.6 else "black")
