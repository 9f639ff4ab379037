"""What a fit learnt about its input, and how it reads new rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.inputs.cells import EMPTY, Cells, has_fractions
from mtltoolbox.data.inputs.features import FeatureCells, Features
from mtltoolbox.data.inputs.layouts import InputRows
from mtltoolbox.data.inputs.table import Table
from mtltoolbox.data.inputs.targets import Targets
from mtltoolbox.data.tasks import Labels
from mtltoolbox.errors import suggest

UNKNOWN_TASK = -1


@dataclass(frozen=True)
class Encoded:
    """New rows as numbers."""

    X: Matrix
    #: None for a wide Y; UNKNOWN_TASK for a task that was not fitted.
    task: Array | None
    #: `rows.restore` puts predictions into the caller's layout.
    rows: InputRows
    #: `schema.features.empty(cells)` marks what was imputed.
    cells: FeatureCells


@dataclass(frozen=True)
class Schema:
    """Holds only dataclasses, tuples, plain arrays, text and numbers, so it can be saved without pickle."""

    #: "long", "wide", "list", "dict", or "single" for one task without a label.
    layout: str
    #: Every column of X, and whether these names are the user's.
    columns: tuple[str, ...]
    named: bool
    task_column: str | None
    tasks: Array
    tasks_ordered: bool
    features: Features
    #: None for regression.
    classes: Array | None = None
    #: The names of y's columns, if it had any.
    targets: tuple[str, ...] = ()
    #: T × d: True where no fitted row of the task holds the feature. None if no cell was empty.
    unmeasured: Array | None = None
    #: For each feature, the number of cells that were imputed in the fitted rows. None if there were none.
    n_imputed: Array | None = None
    #: The number of targets that were NaN.
    n_unobserved: int = 0

    @property
    def labels(self) -> Labels:
        return Labels(pd.Index(self.tasks), self.features.names, self.tasks_ordered, self.features.sources)

    def roles(self) -> dict[str, str]:
        """For each column of X: "task", "number", "category" or "dropped"."""
        kinds = np.where(self.features.is_category, "category", "number").tolist()
        roles = dict(zip(self.features.columns, kinds, strict=True))
        return {name: "task" if name == self.task_column else roles.get(name, "dropped") for name in self.columns}

    def imputed_by_column(self) -> dict[str, int]:
        """How many cells were imputed in the fitted rows, for each column that had any."""
        if self.n_imputed is None:
            return {}
        return {name: n for name, n in zip(self.features.sources, self.n_imputed.tolist(), strict=True) if n}

    def encode(self, X: Any, unknown_task: str = "error") -> Encoded:
        """New rows, coded as the fitted ones were. Columns that the fit did not use may be absent."""
        rows = InputRows.read(X)
        table = self._named(rows)
        cells = self.features.read(table, _positions(table, self.features.columns))
        matrix = self.features.encode(cells, np.ones(table.n_rows, dtype=bool))
        return Encoded(matrix, self._task_codes(rows, table, unknown_task), rows, cells)

    def read_targets(self, rows: InputRows, y: Any) -> Targets:
        """New targets, with the columns of a wide Y in the order of the tasks."""
        targets = Targets.read(rows, y)
        expected = len(self.tasks) if self.layout == "wide" and not rows.keys else 1
        if expected > 1 and self.targets and targets.labels is not None:
            places = pd.Index(targets.names).get_indexer(pd.Index(self.targets))
            if (places < 0).any():
                raise ValueError(f"y lacks the column {self.targets[places.argmin()]!r}, which was fitted.")
            return replace(targets, columns=[targets.columns[at] for at in places], labels=targets.labels[places])
        if len(targets.columns) != expected:
            raise ValueError(f"y has {len(targets.columns)} columns, but {expected} were fitted.")
        return targets

    def _named(self, rows: InputRows) -> Table:
        table = rows.table
        if self.named and not table.is_frame:
            raise ValueError(
                "The model was fitted on named columns, but X has no names to match them by. "
                "Give a data frame, such as pd.DataFrame(X, columns=model.feature_names_in_)."
            )
        if self.named or (table.is_frame and sorted(table.names) == sorted(self.columns)):
            return table
        expected = self.columns
        if rows.keys and len(table.names) < len(expected):
            expected = tuple(name for name in expected if name != self.task_column)
        if len(table.names) != len(expected):
            raise ValueError(
                f"X has {len(table.names)} features, but it is expecting {len(expected)} features as input."
            )
        return replace(table, names=expected)

    def _task_codes(self, rows: InputRows, table: Table, unknown_task: str) -> Array | None:
        if rows.keys and not rows.is_dict:
            if self.layout == "dict" and self.tasks.tolist() != list(range(len(self.tasks))):
                raise ValueError("The model was fitted on a dict of tasks, so give X as a dict by label.")
            if len(rows.keys) != len(self.tasks):
                raise ValueError(
                    f"X lists {len(rows.keys)} tasks, but {len(self.tasks)} were fitted. "
                    "Give a dict by task label to predict for some of them."
                )
            return np.repeat(np.arange(len(self.tasks)), rows.sizes)
        if rows.keys:
            cells = rows.key_cells()
        elif self.task_column is not None:
            position = _positions(table, (self.task_column,))[0]
            cells = read_task_column(table, position, allow_fractions=self.tasks.dtype.kind in "fU")
        elif self.layout in ("list", "dict"):
            raise ValueError(f"The model was fitted on a {self.layout} of tasks, so X must be one too.")
        else:
            return None if self.layout == "wide" else np.zeros(table.n_rows, dtype=int)
        codes = np.maximum(cells.positions_in(self.tasks), UNKNOWN_TASK)
        if unknown_task != "population" and (codes == UNKNOWN_TASK).any():
            row = int(codes.argmin())
            raise ValueError(
                f"Task {cells.shown(row)} in {table.where(row)} is unknown: the model was not fitted on it. "
                f"{suggest(cells.values[cells.codes[row]], self.tasks)} "
                "Set unknown_task='population' to predict it from what the tasks share."
            )
        return codes


def read_task_column(table: Table, position: int, allow_fractions: bool = False) -> Cells:
    name, column = table.names[position], table.column(position)
    cells = Cells.read(column, f"the task column {name!r}")
    if (cells.codes == EMPTY).any():
        where = table.where(int(cells.codes.argmin()))
        raise ValueError(f"The task label is missing in {where}, column {name!r}. Give it one or remove the row.")
    if cells.values.dtype.kind == "f" and np.isinf(cells.values).any():
        where = table.where(cells.first_row(np.isinf(cells.values)))
        raise ValueError(f"The task column {name!r} holds infinity in {where}. Correct or remove it.")
    if has_fractions(cells.values) and not (allow_fractions or isinstance(column.dtype, pd.CategoricalDtype)):
        example = cells.values[cells.values != np.round(cells.values)][0]
        raise ValueError(
            f"The task column {name!r} holds fractions, such as {example:.4g}. If a scaler changed it, "
            "scale only the features, with a ColumnTransformer that passes the task column through. "
            "If these are the real labels, make the column a pandas categorical."
        )
    return cells


def _positions(table: Table, names: tuple[str, ...]) -> Array:
    if names == table.names:
        return np.arange(len(names))
    places = {name: position for position, name in enumerate(table.names)}
    if absent := [name for name in names if name not in places]:
        raise ValueError(f"X lacks columns that the model was fitted on: {', '.join(map(repr, absent[:10]))}.")
    return np.array([places[name] for name in names], dtype=int)
