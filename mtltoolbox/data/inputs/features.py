"""From the columns of a table to a finite numeric matrix, the same way every time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.inputs.categories import Category
from mtltoolbox.data.inputs.cells import EMPTY, Cells
from mtltoolbox.data.inputs.columns import MissingCode, codes_for
from mtltoolbox.data.inputs.numeric import column_means, filled, read_numbers
from mtltoolbox.data.inputs.table import Table

#: Dummies with more cells than this make the matrix sparse.
MOST_DENSE_DUMMIES = 50_000_000


@dataclass(frozen=True)
class FeatureCells:
    """The feature columns of a table, read but not yet filled or coded."""

    table: Table
    numbers: Matrix
    #: The (rows, columns) of the empty cells of `numbers`.
    holes: tuple[Array, Array]
    categories: list[Cells]

    def empty_cells(self) -> tuple[Array, Array]:
        """The (rows, columns) of all empty cells; numeric columns come first, then categories."""
        rows = [np.flatnonzero(cells.codes == EMPTY) for cells in self.categories]
        columns = [np.full(len(found), self.numbers.shape[1] + i) for i, found in enumerate(rows)]
        return np.concatenate([self.holes[0], *rows]), np.concatenate([self.holes[1], *columns])


@dataclass(frozen=True)
class Features:
    """How the feature columns are coded. Features keep the order of their columns."""

    #: The input columns that are features, and which of them are categories.
    columns: tuple[str, ...]
    is_category: Array
    missing: tuple[MissingCode, ...] = ()
    categories: tuple[Category, ...] = ()
    #: What fills each numeric column's empty cells; None if they are an error.
    fills: Array | None = None

    @property
    def names(self) -> tuple[str, ...]:
        if not self.categories:
            return self.columns
        dummies = {category.column: category.names for category in self.categories}
        return tuple(name for column in self.columns for name in dummies.get(column, [column]))

    @property
    def sources(self) -> tuple[str, ...]:
        """The input column of each feature."""
        if not self.categories:
            return self.columns
        return tuple(self.columns[at] for at in np.sort(self._source_positions()))

    def read(self, table: Table, positions: Array) -> FeatureCells:
        """The cells of `columns`, which stand at `positions` in the table."""
        numbers, holes = read_numbers(table, positions[~self.is_category], self.missing)
        return FeatureCells(
            table, numbers, holes, [self._category_cells(table, at) for at in positions[self.is_category]]
        )

    def learn(self, cells: FeatureCells, weights: Array, impute: bool) -> Self:
        """With the levels and fills of the rows that have weight."""
        names = [self.columns[at] for at in np.flatnonzero(self.is_category)]
        pairs = zip(names, cells.categories, strict=True)
        return replace(
            self,
            categories=tuple(Category.learn(name, column, weights) for name, column in pairs),
            fills=column_means(cells.numbers, cells.holes, weights) if impute else None,
        )

    def encode(self, cells: FeatureCells, used: Array) -> Matrix:
        """The matrix. Rows that are not `used` are only made finite."""
        if self.fills is None:
            self.refuse_empty(cells, used)
        fills = np.zeros(cells.numbers.shape[1]) if self.fills is None else self.fills
        numbers = filled(cells.numbers, cells.holes, fills)
        if not self.categories:
            return numbers
        pairs = zip(self.categories, cells.categories, strict=True)
        dummies = sparse.hstack([category.dummies(column, used) for category, column in pairs], "csr")
        order = np.argsort(self._source_positions(), kind="stable")
        if sparse.issparse(numbers) or dummies.shape[0] * dummies.shape[1] > MOST_DENSE_DUMMIES:
            return sparse.hstack([sparse.csr_array(numbers), dummies], "csr")[:, order].sorted_indices()
        return np.hstack([numbers, dummies.toarray()])[:, order]

    def empty(self, cells: FeatureCells) -> Matrix:
        """n × d and sparse: 1 where a feature's cell was empty."""
        rows, columns = cells.empty_cells()
        by_column = sparse.csc_array(
            (np.ones(len(rows)), (rows, self._numeric_first()[columns])),
            shape=(cells.table.n_rows, len(self.columns)),
        )
        return by_column[:, np.sort(self._source_positions())]

    def _numeric_first(self) -> Array:
        return np.argsort(self.is_category, kind="stable")

    def _source_positions(self) -> Array:
        widths = np.ones(len(self.columns), dtype=int)
        widths[len(widths) - len(self.categories) :] = [len(category.levels) for category in self.categories]
        return np.repeat(self._numeric_first(), widths)

    def _category_cells(self, table: Table, position: int) -> Cells:
        name = table.names[position]
        cells = Cells.read(table.column(position), f"column {name!r}", codes_for(name, self.missing))
        if cells.values.dtype.kind == "f" and np.isinf(cells.values).any():
            where = table.where(cells.first_row(np.isinf(cells.values)))
            raise ValueError(f"Column {name!r} holds infinity in {where}. Correct or remove it.")
        return cells

    def refuse_empty(self, cells: FeatureCells, used: Array) -> None:
        rows, columns = cells.empty_cells()
        rows, columns = rows[used[rows]], columns[used[rows]]
        if len(rows):
            name = self.columns[self._numeric_first()[columns[0]]]
            raise ValueError(
                f"Column {name!r} has {np.count_nonzero(columns == columns[0])} empty cells (NaN), "
                f"the first in {cells.table.where(rows[0])}. Fill them, or fit with "
                "columns=Columns(impute=True)."
            )
