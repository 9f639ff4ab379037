"""A seeded part of the data that cvxpy can handle in seconds."""

from dataclasses import replace

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.tasks import TaskData

#: Tasks and features stay whole, since parameters may name them, until W has this many entries or d + T is this large.
_MOST_UNKNOWNS, _MOST_SIDE = 5000, 200
_KEPT_TASKS, _KEPT_FEATURES = 40, 50
#: A row of a wide Y counts once for each task.
_MOST_TARGETS, _MOST_ENTRIES = 5000, 150_000


def subsample(data: TaskData) -> tuple[TaskData, list[str]]:
    """The data to verify on, and a note if that is not all of it."""
    rng, small = np.random.default_rng(0), data
    if data.n_features * data.n_tasks > _MOST_UNKNOWNS or data.n_features + data.n_tasks > _MOST_SIDE:
        small = _with_tasks(small, _some(data.n_tasks, _KEPT_TASKS, rng))
        small = _with_features(small, _some(data.n_features, _KEPT_FEATURES, rng))
    budget = min(_MOST_TARGETS, _MOST_ENTRIES // small.n_features)
    if small.y.size > budget:
        small = small.take(_rows(small, budget, rng))
    if small is data:
        return data, []
    return small, [
        f"The data is too big for cvxpy, so this is a random subsample: {small.n_rows:,} of {data.n_rows:,} rows, "
        f"{small.n_tasks:,} of {data.n_tasks:,} tasks and {small.n_features:,} of {data.n_features:,} features."
    ]


def _some(count: int, most: int, rng: np.random.Generator) -> Array:
    return np.sort(rng.permutation(count)[:most])


def _with_tasks(data: TaskData, tasks: Array) -> TaskData:
    labels = replace(data.labels, tasks=data.labels.tasks[tasks])
    if data.task is None:
        return replace(data, y=data.y[:, tasks], labels=labels)
    rows = np.flatnonzero(np.isin(data.task, tasks))
    return replace(data.take(rows), task=np.searchsorted(tasks, data.task[rows]), labels=labels)


def _with_features(data: TaskData, features: Array) -> TaskData:
    names, columns = data.labels.features, data.labels.columns
    labels = replace(
        data.labels,
        features=tuple(names[each] for each in features),
        columns=columns and tuple(columns[each] for each in features),
    )
    return replace(data, X=data.X[:, features], labels=labels)


def _rows(data: TaskData, budget: int, rng: np.random.Generator) -> Array:
    """Rows that count, dealt to the tasks in turn so that small tasks stay whole."""
    counted = (data.weights > 0) & ~np.isnan(data.y).reshape(data.n_rows, -1).all(axis=1)
    rows = rng.permutation(np.flatnonzero(counted))
    if data.task is None:
        return np.sort(rows[: budget // data.n_tasks])
    rows = rows[np.argsort(data.task[rows], kind="stable")]
    turn = np.arange(len(rows)) - np.searchsorted(data.task[rows], data.task[rows])
    return np.sort(rows[np.argsort(turn, kind="stable")[:budget]])
