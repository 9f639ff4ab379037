"""Learn a schema from (X, y) and turn them into `TaskData`."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs.categories import is_category
from mtltoolbox.data.inputs.cells import Cells, InputWarning, whole
from mtltoolbox.data.inputs.columns import Columns, MissingCode, codes_for
from mtltoolbox.data.inputs.features import FeatureCells, Features
from mtltoolbox.data.inputs.layouts import InputRows
from mtltoolbox.data.inputs.schema import Schema, read_task_column
from mtltoolbox.data.inputs.table import Table
from mtltoolbox.data.inputs.targets import (
    Targets,
    code_classes,
    learn_classes,
    read_groups,
    read_weights,
    warn_of_unlike_spreads,
)
from mtltoolbox.data.tasks import TaskData


def read(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    task: Any = None,
    columns: Columns | None = None,
    classify: bool = False,
) -> tuple[TaskData, Schema]:
    """Check and encode data in any layout.

    Every row stays, in its place, so that the caller's row numbers hold. A row with weight 0 or no observed
    target adds no task, category or class and does not count in imputation; its y is NaN.
    Two classes become ±1, and more become 0, 1, 2, ...
    """
    columns = Columns() if columns is None else columns
    if not isinstance(columns, Columns):
        raise TypeError(f"columns must be a Columns(categorical=, drop=, missing=, impute=), not {columns!r}.")
    rows = InputRows.read(X)
    table, targets, weights = rows.table, Targets.read(rows, y), read_weights(rows, sample_weight)
    missing = missing_codes(columns, table, targets)
    Y, classes = _target_values(targets, missing, weights, classify)
    unobserved = np.isnan(Y)
    fitted = np.where(unobserved.all(axis=1), 0.0, weights)
    if not fitted.any():
        raise ValueError("y has no observed value: it is NaN in every row that has weight.")
    Y[weights == 0] = np.nan

    layout = _layout(rows, targets, task, classes)
    task_position = table.position(task, "task") if layout == "long" else None
    tasks, ordered, codes = _tasks(layout, rows, targets, task_position, fitted)
    features, positions = _choose_features(table, columns, task_position, missing, fitted)
    cells = features.read(table, positions)
    features = features.learn(cells, fitted, columns.impute)
    schema = Schema(
        layout=layout,
        columns=table.names,
        named=table.named,
        task_column=None if task_position is None else table.names[task_position],
        tasks=tasks,
        tasks_ordered=ordered,
        features=features,
        classes=classes,
        targets=tuple(name for name in targets.names if name is not None),
        n_unobserved=int(unobserved[weights > 0].sum()),
    )
    data = TaskData(
        X=features.encode(cells, fitted > 0),
        y=Y if codes is None else Y[:, 0],
        task=codes,
        weights=weights,
        labels=schema.labels,
        groups=read_groups(rows, groups),
    )
    if codes is not None and not classify:
        warn_of_unlike_spreads(data.y, codes, tasks)
    return data, _with_imputation_record(schema, cells, data)


def missing_codes(columns: Columns, table: Table, targets: Targets) -> tuple[MissingCode, ...]:
    def name(key: Any) -> str | None:
        return key if key is None or key in targets.names else table.names[table.position(key, "missing")]

    return tuple(MissingCode(name(key), code) for key, code in columns.missing_by_column())


def _target_values(
    targets: Targets, missing: tuple[MissingCode, ...], weights: Array, classify: bool
) -> tuple[Array, Array | None]:
    if not classify:
        return targets.numbers(missing), None
    cells = targets.cells(missing)
    classes = learn_classes(cells, weights)
    return code_classes(cells, classes), classes


def _layout(rows: InputRows, targets: Targets, task: Any, classes: Array | None) -> str:
    if rows.keys:
        if task is not None:
            raise ValueError(f"X has an entry for each task, so it has no task column. Remove task={task!r}.")
        return "dict" if rows.is_dict else "list"
    if task is not None:
        if len(targets.columns) > 1:
            raise ValueError(
                f"y has {len(targets.columns)} columns, which makes each a task, but task={task!r} names a "
                "task column too. Give one target, or remove task=."
            )
        return "long"
    if targets.is_matrix and (classes is None or len(classes) == 2):
        return "wide"
    warnings.warn(
        "y is one column and task= is not set, so all rows are one task. Name the task column of X with "
        "task=, or give a wide Y with a column for each task.",
        InputWarning,
        stacklevel=2,
    )
    return "single"


def _tasks(
    layout: str, rows: InputRows, targets: Targets, position: int | None, fitted: Array
) -> tuple[Array, bool, Array | None]:
    """The tasks' labels, whether their order means something, and each row's task."""
    if layout == "wide":
        return np.arange(len(targets.columns)) if targets.labels is None else targets.labels, True, None
    if layout == "single":
        return np.arange(1), True, np.zeros(len(fitted), dtype=int)
    cells: Cells = rows.key_cells() if position is None else read_task_column(rows.table, position)
    # A list's tasks are known by position, so all of them stay.
    kept = (cells.totals(fitted) > 0) | (layout == "list")
    return whole(cells.values[kept]), cells.ordered, np.maximum(np.cumsum(kept) - 1, 0)[cells.codes]


def _choose_features(
    table: Table, columns: Columns, task: int | None, missing: tuple[MissingCode, ...], fitted: Array
) -> tuple[Features, Array]:
    """The feature columns with their roles, and their positions."""
    kept, categorical = np.ones(len(table.names), dtype=bool), np.zeros(len(table.names), dtype=bool)
    kept[[table.position(key, "drop") for key in columns.drop]] = False
    categorical[[table.position(key, "categorical") for key in columns.categorical]] = True
    if task is not None:
        kept[task] = False
    if not kept.any():
        raise ValueError("X has no feature columns, once the task column and dropped columns are set aside.")
    for at in table.non_numeric():
        if kept[at] and not categorical[at]:
            categorical[at] = is_category(table, at, codes_for(table.names[at], missing), fitted)
    positions = np.flatnonzero(kept)
    names = table.names if kept.all() else tuple(table.names[at] for at in positions.tolist())
    return Features(names, categorical[positions], missing), positions


def _with_imputation_record(schema: Schema, cells: FeatureCells, data: TaskData) -> Schema:
    if schema.features.fills is None or not len(cells.empty_cells()[0]):
        return schema
    observed = ~np.isnan(data.y)
    if data.task is None:
        membership, fitted = sparse.csr_array(observed.T, dtype=float), observed.any(axis=1)
    else:
        entries = (observed.astype(float), (data.task, np.arange(data.n_rows)))
        membership, fitted = sparse.csr_array(entries, shape=(data.n_tasks, data.n_rows)), observed
    empty = schema.features.empty(cells)
    n_imputed = (fitted.astype(float) @ empty).astype(int)
    if not n_imputed.any():
        return schema
    unmeasured = (membership @ empty).toarray() == membership.sum(axis=1)[:, None]
    return replace(schema, unmeasured=unmeasured, n_imputed=n_imputed)
