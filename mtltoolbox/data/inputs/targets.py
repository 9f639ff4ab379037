"""Targets, sample weights and groups."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs.cells import EMPTY, Cells, InputWarning, has_fractions, matches_code, plain
from mtltoolbox.data.inputs.columns import MissingCode, codes_for
from mtltoolbox.data.inputs.layouts import InputRows
from mtltoolbox.data.inputs.numeric import cell_numbers
from mtltoolbox.data.inputs.table import Table


@dataclass(frozen=True)
class Targets:
    """The columns of y as they were given: one, or one for each task of a wide Y."""

    columns: list[Any]
    #: The columns' labels, where y has any.
    labels: Array | None
    is_matrix: bool
    table: Table

    @classmethod
    def read(cls, rows: InputRows, y: Any) -> Self:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        y = rows.align(y, "y")
        if y.ndim > 2 or not y.size:
            raise ValueError(f"y must be a vector, or a matrix with a column for each task, not {y.shape}.")
        if isinstance(y, pd.DataFrame):
            if y.columns.has_duplicates:
                raise ValueError(f"y has more than one column called {y.columns[y.columns.duplicated()][0]!r}.")
            return cls([column for _, column in y.items()], plain(y.columns), True, rows.table)
        if y.ndim == 2:
            return cls(list(y.T), None, True, rows.table)
        name = getattr(y, "name", None)
        return cls([y], None if name is None else plain([name]), False, rows.table)

    @property
    def names(self) -> Sequence[str | None]:
        return [None] * len(self.columns) if self.labels is None else [str(label) for label in self.labels]

    def numbers(self, missing: Sequence[MissingCode]) -> Array:
        """n × columns, NaN where unobserved."""
        values = np.array([self._numbers(at, codes) for at, codes in enumerate(self._codes(missing))]).T
        if np.isinf(values).any():
            row, at = np.argwhere(np.isinf(values))[0]
            raise ValueError(f"{self._title(at)} holds infinity in {self.table.where(row)}. Correct or remove it.")
        return values

    def cells(self, missing: Sequence[MissingCode]) -> list[Cells]:
        """Each column as class labels."""
        found = [Cells.read(self.columns[at], "y", codes) for at, codes in enumerate(self._codes(missing))]
        for at, cells in enumerate(found):
            if cells.values.dtype.kind == "f" and np.isinf(cells.values).any():
                where = self.table.where(cells.first_row(np.isinf(cells.values)))
                raise ValueError(f"{self._title(at)} holds infinity in {where}. Correct or remove it.")
            if has_fractions(cells.values) or cells.values.dtype.kind == "c":
                raise ValueError(f"Unknown label type: {self._title(at)} is continuous. Use a regressor.")
        return found

    def _codes(self, missing: Sequence[MissingCode]) -> list[list[str]]:
        return [codes_for(name, missing) for name in self.names]

    def _numbers(self, at: int, codes: list[str]) -> Array:
        column = self.columns[at]
        if column.dtype.kind == "c":
            raise ValueError("Complex data not supported: y.")
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            values = np.asarray(column, dtype=np.float64)
            return np.where(matches_code(values, codes), np.nan, values) if codes else values
        advice = "Use a classifier for classes, or columns=Columns(missing=[...]) for a missing code."
        return cell_numbers(Cells.read(column, "y", codes), self._title(at), self.table, advice)

    def _title(self, at: int) -> str:
        if not self.is_matrix:
            return "y"
        return f"Column {at if self.labels is None else self.names[at]!r} of y"


def learn_classes(columns: list[Cells], weights: Array) -> Array:
    """The labels of the rows that have weight: sorted, or in the order of an ordered categorical."""
    seen = [values for cells in columns if len(values := cells.values[cells.totals(weights) > 0])]
    if not seen:
        return np.empty(0)
    classes = seen[0] if len(columns) == 1 else np.unique(np.concatenate(seen))
    if len(classes) == 1:
        raise ValueError(f"y holds only one class, {classes[0]}. A classifier needs two or more.")
    if len(classes) > 2 and len(columns) > 1:
        raise ValueError(
            f"The columns of a wide Y must share two class labels, but they hold {len(classes)}: "
            f"{classes[:5].tolist()}. Give more classes as a long table, with task=."
        )
    return classes


def code_classes(columns: list[Cells], classes: Array) -> Array:
    """n × columns: ±1 for two classes, otherwise 0, 1, 2, ...; NaN if empty or not among `classes`."""
    places = np.array([cells.positions_in(classes) for cells in columns]).T
    return np.where(places < 0, np.nan, 2.0 * places - 1 if len(classes) == 2 else places)


def read_weights(rows: InputRows, sample_weight: Any) -> Array:
    if sample_weight is None:
        return np.ones(rows.table.n_rows)
    if isinstance(sample_weight, Real):
        weights = np.full(rows.table.n_rows, float(sample_weight))
    else:
        weights = np.asarray(_vector(rows, sample_weight, "sample_weight"), dtype=np.float64)
    bad = ~np.isfinite(weights) | (weights < 0)
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(f"sample_weight is {weights[row]} in {rows.table.where(row)}, but must be finite and ≥ 0.")
    if not weights.any():
        raise ValueError("Every sample weight is zero, so no rows are left.")
    return weights


def read_groups(rows: InputRows, groups: Any) -> Array | None:
    if groups is None:
        return None
    codes = Cells.read(_vector(rows, groups, "groups"), "groups").codes
    if (codes == EMPTY).any():
        raise ValueError(f"groups has no label in {rows.table.where(int(codes.argmin()))}. Give it one.")
    return codes


def warn_of_unlike_spreads(y: Array, task: Array, tasks: Array) -> None:
    observed = ~np.isnan(y)
    if not observed.all():
        y, task = y[observed], task[observed]
    counts = np.bincount(task, minlength=len(tasks))
    means = np.bincount(task, y, len(tasks)) / np.maximum(counts, 1)
    spreads = np.sqrt(np.bincount(task, (y - means[task]) ** 2, len(tasks)) / np.maximum(counts, 1))
    warn_of_spreads(counts, means, spreads, tasks)


def warn_of_spreads(counts: Array, means: Array, spreads: Array, tasks: Array) -> None:
    """Warn if two tasks' targets differ in spread more than tenfold, by more than chance explains."""
    judged = np.flatnonzero((counts >= 8) & (spreads > 1e-12 * np.abs(means)))
    if len(judged) < 2:
        return
    # The extremes of many small tasks lie far apart by chance, so each is drawn in by its standard error.
    margin = np.exp(np.sqrt(np.log(len(judged) / 2) / counts[judged]))
    high, low = spreads[judged] / margin, spreads[judged] * margin
    if high.max() > 10 * low.min():
        wide, narrow = judged[high.argmax()], judged[low.argmin()]
        warnings.warn(
            f"The targets differ in spread more than tenfold: {spreads[wide]:.3g} in task {tasks[wide]} and "
            f"{spreads[narrow]:.3g} in task {tasks[narrow]}, so the wider tasks will rule the fit. "
            "If they are different quantities, give a wide Y, whose columns are scaled one by one.",
            InputWarning,
            stacklevel=2,
        )


def _vector(rows: InputRows, values: Any, name: str) -> Any:
    values = rows.align(values, name)
    if values.ndim != 1:
        raise ValueError(f"{name} must have one value for each row, not shape {values.shape}.")
    return values
