"""Which columns are categories, and their one-hot coding."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.inputs.cells import (
    EMPTY,
    UNSEEN,
    Cells,
    InputWarning,
    has_fractions,
    parse_numbers,
    whole,
)
from mtltoolbox.data.inputs.table import Table
from mtltoolbox.data.missing import NO_NUMBER

#: More different numbers than this in a text column are measurements, not grades such as 1 to 12 and "K".
MOST_NUMBERED_LEVELS = 12


@dataclass(frozen=True)
class Category:
    column: str
    levels: Array
    #: Each level's part of the fitted rows.
    shares: Array

    @classmethod
    def learn(cls, column: str, cells: Cells, weights: Array) -> Self:
        totals = cells.totals(weights)
        seen = totals > 0
        return cls(column, whole(cells.values[seen]), totals[seen] / totals.sum())

    @property
    def names(self) -> list[str]:
        return [f"{self.column}={level}" for level in pd.Index(self.levels).astype(str)]

    def dummies(self, cells: Cells, used: Array) -> Matrix:
        """An empty cell is the commonest level. An unseen level is the average of the fitted rows."""
        n_levels = len(self.levels)
        if not n_levels:
            return sparse.csr_array((len(used), 0))
        codes = cells.positions_in(self.levels)
        codes[(codes == EMPTY) | ~used] = self.shares.argmax()
        unseen = codes == UNSEEN
        if unseen.any():
            warnings.warn(
                f"Column {self.column!r} holds categories that were not fitted, such as "
                f"{cells.shown(int(unseen.argmax()))}, in {unseen.sum()} rows. They get the average effect.",
                InputWarning,
                stacklevel=2,
            )
        patterns = sparse.vstack([sparse.eye_array(n_levels), sparse.csr_array(self.shares[None])], "csr")
        return patterns[np.where(unseen, n_levels, codes)]


def is_category(table: Table, position: int, missing: Sequence[str], weights: Array) -> bool:
    """Whether a column that is not typed as numbers holds categories. If not, it is read as numbers."""
    name, column = table.names[position], table.column(position)
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}.")
    cells = Cells.read(column, f"column {name!r}", missing)
    counts = cells.totals(weights > 0)
    values, counts = cells.values[counts > 0], counts[counts > 0]
    options = f"columns=Columns(drop=[{name!r}]), or keep it as categories with Columns(categorical=[{name!r}])"
    if not isinstance(column.dtype, pd.CategoricalDtype):
        if cells.values.dtype.kind in "mM":
            raise ValueError(f"Column {name!r} holds dates. Turn it into numbers, leave it out with {options}.")
        if not cells.is_text or looks_numeric(values, counts, has_codes=bool(missing)):
            return False
        if len(values) > MOST_NUMBERED_LEVELS and not np.isnan(parse_numbers(values)).any():
            raise ValueError(
                f"Column {name!r} holds whole numbers as text. Turn it into numbers, leave it out with {options}."
            )
    if len(values) >= 10 and len(values) > 0.8 * counts.sum():
        raise ValueError(
            f"Column {name!r} looks like an id: {len(values)} different values in {counts.sum():.0f} rows. "
            f"Leave it out with {options}."
        )
    return True


def looks_numeric(texts: Array, counts: Array, has_codes: bool) -> bool:
    """Numbers that were typed as text because of a missing code or a stray word."""
    numbers = parse_numbers(texts)
    is_word = np.isnan(numbers)
    fractions = has_fractions(numbers[~is_word])
    if not is_word.any():
        return has_codes or fractions or not len(texts)
    n_words = counts[is_word].sum()
    varied = bool(fractions or np.count_nonzero(~is_word) > MOST_NUMBERED_LEVELS)
    varied = varied or all(word.strip() in NO_NUMBER or not word.strip("?-.* ") for word in texts[is_word])
    return bool(n_words <= (counts.sum() / 2 if varied else max(1, counts.sum() / 50)) and not is_word.all())
