"""One column of anything, as labels or as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array

EMPTY = -1
UNSEEN = -2


class InputWarning(UserWarning):
    """The data can be used, but may not be what was meant."""


@dataclass(frozen=True)
class Cells:
    """A column as its distinct values, in their natural order, and each row's place among them."""

    #: Text, numbers, booleans or dates; never Python objects, so that they can be saved without pickle.
    values: Array
    #: EMPTY for an empty cell.
    codes: Array
    ordered: bool

    @classmethod
    def read(cls, column: Any, name: str, missing: Sequence[str] = ()) -> Self:
        try:
            codes, found = pd.factorize(column, sort=True)
        except TypeError as error:
            raise TypeError(f"In {name}, each argument must be a string, a number or a date.") from error
        is_categorical = isinstance(found.dtype, pd.CategoricalDtype)
        in_given_order = is_categorical and found.dtype.ordered
        ordered = in_given_order or isinstance(found.dtype, pd.PeriodDtype)
        values = plain(np.asarray(found) if is_categorical else found)
        kept = np.flatnonzero(~_means_empty(values, missing))
        # Values of mixed types can meet once they are text, as 1 and "1" do.
        places, values = pd.factorize(values[kept], sort=not ordered)
        lookup = np.full(len(found) + 1, EMPTY)
        lookup[kept] = places
        values = plain(values)
        return cls(values, lookup[codes], ordered or values.dtype.kind != "U")

    @property
    def is_text(self) -> bool:
        return self.values.dtype.kind == "U"

    def totals(self, weights: Array) -> Array:
        """The weight of the rows that hold each value."""
        return np.bincount(self.codes + 1, weights, len(self.values) + 1)[1:]

    def spread(self, per_value: Array, empty: Any) -> Array:
        """For each row, its value's entry."""
        return np.append(per_value, empty)[self.codes]

    def positions_in(self, known: Array) -> Array:
        """Each row's place in `known`, or EMPTY, or UNSEEN."""
        values = self.values
        # A file's reader types a column by what it holds, so "1" in one file may be 1 in the next.
        if known.dtype.kind == "U" and not self.is_text:
            values = whole(values).astype(str)
        elif known.dtype.kind in "iuf" and values.dtype.kind in "Ub":
            values = parse_numbers(values)
        elif known.dtype.kind == "b" and values.dtype.kind in "iuf":
            known = known.astype(int)
        elif known.dtype.kind == "b" and self.is_text:
            known = known.astype(str)
        elif known.dtype.kind == "M" and self.is_text:
            values = plain(pd.to_datetime(values, errors="coerce", format="ISO8601", utc=True))
        places = pd.Index(known).get_indexer(pd.Index(values))
        return self.spread(np.where(places < 0, UNSEEN, places), EMPTY)

    def first_row(self, marked: Array) -> int:
        """The first row that holds one of the marked values."""
        return int(self.spread(marked, False).argmax())

    def shown(self, row: int) -> str:
        value = self.values[self.codes[row]]
        return repr(str(value)) if self.is_text else str(value)


def plain(values: Any) -> Array:
    """Labels as an array of text, numbers, booleans or dates."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufUM":
        return values
    index = pd.Index(values, tupleize_cols=False).infer_objects()
    if index.inferred_type in ("date", "datetime", "datetime64"):
        return pd.to_datetime(index, utc=True).tz_localize(None).to_numpy()
    if index.inferred_type in ("decimal", "mixed-integer-float"):
        return index.to_numpy(float)
    array = np.asarray(index)
    return array if array.dtype.kind in "biufm" else np.array([str(value) for value in index], dtype=str)


def whole(values: Array) -> Array:
    """Floats as integers, if all are whole: labels often arrive inside a float matrix."""
    if values.dtype.kind == "f" and (np.abs(values) < 2**63).all() and not has_fractions(values):
        return values.astype(np.int64)
    return values


def has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values != np.round(values)).any())


def parse_numbers(values: Any) -> Array:
    """The values as floats, with NaN for text that is no number."""
    return np.asarray(pd.to_numeric(np.asarray(values, dtype=object), errors="coerce"), dtype=float)


def matches_code(numbers: Array, missing: Sequence[str]) -> Array:
    codes = parse_numbers(missing)
    with np.errstate(over="ignore"):
        return np.isin(numbers, np.append(codes, codes.astype(np.float32)))


def _means_empty(values: Array, missing: Sequence[str]) -> Array:
    empty = np.zeros(len(values), dtype=bool)
    if values.dtype.kind == "U":
        empty |= np.isin(np.strings.strip(values), ["", *missing])
    if missing and values.dtype.kind in "iufU":
        empty |= matches_code(parse_numbers(values), missing)
    return empty
