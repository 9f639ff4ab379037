"""Rows of tasks that a fitted model has not seen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs import Schema
from mtltoolbox.data.inputs.cells import EMPTY, plain, whole
from mtltoolbox.data.inputs.layouts import InputRows
from mtltoolbox.data.inputs.schema import read_task_column
from mtltoolbox.data.inputs.targets import Targets, code_classes, read_weights
from mtltoolbox.data.tasks import TaskData


def read_new_tasks(schema: Schema, X: Any, y: Any, sample_weight: Any) -> tuple[TaskData, Array]:
    """The data, coded as the fitted rows were, and a T × d mask of what each new task never measured."""
    rows = InputRows.read(X)
    targets = Targets.read(rows, y)
    as_new = replace(schema, tasks=_new_labels(schema, rows, targets))
    encoded, missing = as_new.encode(X), schema.features.missing
    if schema.classes is None:
        Y = targets.numbers(missing)
    else:
        columns = targets.cells(missing)
        for cells in columns:
            places = cells.positions_in(schema.classes)
            for row in np.flatnonzero((places < 0) & (places != EMPTY)).tolist():
                raise ValueError(f"The class {cells.shown(row)} in {rows.table.where(row)} was not in the fitted data.")
        Y = code_classes(columns, schema.classes)
    data = TaskData(
        encoded.X,
        Y if encoded.task is None else Y[:, 0],
        encoded.task,
        read_weights(rows, sample_weight),
        as_new.labels,
    )
    members = ~np.isnan(Y.T) if data.task is None else np.equal.outer(np.arange(data.n_tasks), data.task)
    return data, members.astype(float) @ schema.features.empty(encoded.cells) == members.sum(axis=1, keepdims=True)


def with_tasks(schema: Schema, kept: Array, tasks: pd.Index, unmeasured: Array) -> Schema:
    """The schema of the tasks at `kept`, followed by new ones."""
    before = np.zeros((len(kept), unmeasured.shape[1]), bool) if schema.unmeasured is None else schema.unmeasured[kept]
    labels, mask = plain(pd.Index(schema.tasks[kept]).append(tasks)), np.vstack([before, unmeasured])
    targets = tuple(map(str, labels)) if schema.layout == "wide" and schema.targets else schema.targets
    return replace(schema, tasks=labels, targets=targets, unmeasured=mask if mask.any() else None)


def _new_labels(schema: Schema, rows: InputRows, targets: Targets) -> Array:
    if rows.is_dict:
        return whole(rows.key_cells().values)
    if schema.task_column is not None and not rows.keys:
        name = schema.task_column
        position = rows.table.position(name if schema.named else schema.columns.index(name), "task")
        return whole(read_task_column(rows.table, position).values)
    if schema.layout == "wide" and targets.labels is not None:
        return targets.labels
    if schema.tasks.dtype.kind not in "iu" or (not rows.keys and schema.layout != "wide"):
        raise ValueError("The new tasks need labels: give X and y as dicts, or name the columns of a wide Y.")
    return schema.tasks.max() + 1 + np.arange(len(rows.keys) or len(targets.columns))
