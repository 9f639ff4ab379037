"""The data of a comparison: kept raw, so that every split learns its own encoding and imputation."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs import Columns, InputRows, Schema, read
from mtltoolbox.data.inputs.categories import looks_numeric
from mtltoolbox.data.inputs.cells import Cells, has_fractions, parse_numbers
from mtltoolbox.data.inputs.columns import codes_for
from mtltoolbox.data.inputs.reading import missing_codes
from mtltoolbox.data.inputs.targets import Targets
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.text import imputation_note
from mtltoolbox.tuning.folds import Split, make_folds, make_splits

KINDS = ("regression", "classification")


@dataclass(frozen=True)
class Study:
    rows: InputRows
    #: The caller's targets, one for each of `rows`.
    y: Any
    #: The coded targets, tasks, weights and groups of all rows, for splitting and scoring; no features.
    data: TaskData
    schema: Schema
    #: What every estimator is given as `task` and `columns`.
    task: Any
    columns: Columns

    @classmethod
    def of(cls, given: dict[str, Any], task: Any, columns: Columns, kind: str) -> Self:
        """`given` holds the arguments of `fit`."""
        if kind not in KINDS:
            raise ValueError(f"kind must be 'regression' or 'classification', not {kind!r}.")
        columns = replace(columns, impute=True)
        data, schema = read(**given, task=task, columns=columns, classify=kind == "classification")
        # Named outright, so that a column has one role however few rows a split holds.
        columns = replace(columns, categorical=[category.column for category in schema.features.categories])
        rows = InputRows.read(given["X"])
        data = replace(data, X=np.empty((data.n_rows, 0)))
        return cls(rows, rows.align(given["y"], "y"), data, schema, task, columns)

    @property
    def classify(self) -> bool:
        return self.schema.classes is not None

    def features(self, rows: Array) -> Any:
        """X for the given rows, which are in rising order."""
        return self._take(self.rows.table.values, rows)

    def fit_arguments(self, rows: Array) -> dict[str, Any]:
        arguments = {"X": self.features(rows), "y": self._take(self.y, rows)}
        if (self.data.weights[rows] != 1).any():
            arguments["sample_weight"] = self._take(self.data.weights, rows)
        if self.data.groups is not None:
            arguments["groups"] = self._take(self.data.groups, rows)
        return arguments

    def given_splits(self, splits: Any, seed: int) -> list[Split]:
        found = make_folds(self.data, splits, classes=self.classify, random_state=seed)
        return [(np.sort(train), np.sort(test)) for train, test in found]

    def row_splits(self, n_splits: int, test_size: float, seed: int) -> list[Split]:
        return make_splits(self.data, n_splits, test_size, classes=self.classify, random_state=seed)

    def task_splits(self, n_splits: int, test_size: float, seed: int) -> list[Split]:
        """Whole tasks: each in turn if `n_splits` allows, otherwise a random `test_size` of them."""
        if self.data.task is None:
            raise ValueError("hold_out='tasks' needs a long table or per-task arrays, not a wide Y.")
        by_task = replace(self.data, groups=self.data.task)
        if 2 <= by_task.n_tasks <= n_splits:
            splits = make_folds(by_task, by_task.n_tasks, classes=False, random_state=seed)
        else:
            drawn = make_splits(by_task, n_splits, test_size, classes=False, random_state=seed)
            # Few tasks are soon drawn twice, and a repeated split would shrink the intervals.
            splits = list({test.tobytes(): (train, test) for train, test in drawn}.values())
        if (groups := self.data.groups) is not None:
            splits = [(train[~np.isin(groups[train], groups[test])], test) for train, test in splits]
        return [(train, test) for train, test in splits if len(train)]

    def notes(self) -> list[str]:
        notes = []
        if counts := self.schema.imputed_by_column():
            notes.append(imputation_note(counts, "each split's training rows"))
        if self.schema.n_unobserved:
            notes.append(f"{self.schema.n_unobserved} unobserved targets were neither fitted nor scored.")
        return notes

    def _take(self, values: Any, rows: Array) -> Any:
        by_position = values.iloc if isinstance(values, pd.DataFrame | pd.Series) else values
        if not self.rows.keys:
            return by_position[rows]
        parts = np.split(rows, np.searchsorted(rows, np.cumsum(self.rows.sizes)[:-1]))
        return {key: by_position[part] for key, part in zip(self.rows.keys, parts, strict=True) if len(part)}


def infer_kind(X: Any, y: Any, columns: Columns | None = None) -> str:
    """Classification if y holds text, booleans, categories or just two whole numbers; else regression."""
    rows = InputRows.read(X)
    targets = Targets.read(rows, y)
    missing = missing_codes(columns or Columns(), rows.table, targets)
    numbers = []
    for column, name in zip(targets.columns, targets.names, strict=True):
        codes = codes_for(name, missing)
        cells = Cells.read(column, "y", codes)
        counts = cells.totals(np.ones(len(column)))
        looks_like_classes = len(counts) <= max(20, counts.sum() / 2)  # not an id or a free text
        if isinstance(column.dtype, pd.CategoricalDtype) or (
            cells.is_text and not looks_numeric(cells.values, counts, has_codes=bool(codes))
        ):
            return "classification" if looks_like_classes else "regression"
        numbers.append(parse_numbers(cells.values[:3]))
    distinct = np.unique(np.concatenate(numbers))
    return "classification" if len(distinct) == 2 and not has_fractions(distinct) else "regression"
