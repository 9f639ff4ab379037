"""Numeric columns: text read as numbers, missing codes, infinity and empty cells, dense or sparse."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.inputs.cells import Cells, matches_code, parse_numbers
from mtltoolbox.data.inputs.columns import MissingCode, codes_for
from mtltoolbox.data.inputs.table import Table


def read_numbers(table: Table, positions: Array, missing: Sequence[MissingCode]) -> tuple[Matrix, Any]:
    """The columns as float64, and the (rows, columns) of their empty cells, which hold NaN."""
    if texts := set(table.non_numeric()).intersection(positions):
        table = table.with_columns({at: _parse_column(table, at, missing) for at in texts})
    block = table.numbers(positions)
    if missing:
        block = _blank_codes(block, [table.names[at] for at in positions], missing)
    stored = _stored(block)
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(stored.sum()):
            return block, (np.empty(0, int), np.empty(0, int))
    rows, columns = _locate(block, np.isinf(stored))
    if len(rows):
        name = table.names[positions[columns[0]]]
        raise ValueError(f"Column {name!r} holds infinity in {table.where(rows[0])}. Correct or remove it.")
    return block, _locate(block, np.isnan(stored))


def filled(block: Matrix, holes: tuple[Array, Array], fills: Array) -> Matrix:
    """The block with each empty cell set to its column's fill."""
    if not len(holes[0]):
        return block
    block = block.copy()
    block[holes] = fills[holes[1]]
    return block


def column_means(block: Matrix, holes: tuple[Array, Array], weights: Array) -> Array:
    """Weighted means of the cells that are not empty; 0 for a column that has none."""
    rows, columns = holes
    width = block.shape[1]
    sums = weights @ filled(block, holes, np.zeros(width))
    totals = weights.sum() - np.bincount(columns, weights[rows], width)
    measured = np.bincount(columns, weights[rows] > 0, width) < np.count_nonzero(weights)
    means = np.divide(sums, totals, out=np.zeros(width), where=measured)
    if sparse.issparse(block):
        return means
    # A constant column must stay exactly constant, or scaling would blow its rounding up into a feature.
    fitted = block if weights.all() else block[weights > 0]
    return np.where(measured, np.clip(means, np.fmin.reduce(fitted), np.fmax.reduce(fitted)), 0.0)


def cell_numbers(cells: Cells, name: str, table: Table, advice: str) -> Array:
    """Cells that must hold numbers, with NaN for the empty ones."""
    is_date = cells.values.dtype.kind in "mM"
    numbers = np.full(len(cells.values), np.nan) if is_date else parse_numbers(cells.values)
    if np.isnan(numbers).any():
        row = cells.first_row(np.isnan(numbers))
        raise ValueError(f"{name} should hold numbers, but {table.where(row)} holds {cells.shown(row)}. {advice}")
    return cells.spread(numbers, np.nan)


def _parse_column(table: Table, position: int, missing: Sequence[MissingCode]) -> Array:
    name = table.names[position]
    cells = Cells.read(table.column(position), f"column {name!r}", codes_for(name, missing))
    advice = (
        "Correct it, or say what it is: columns=Columns(missing=[...]) for a code that means an empty cell, "
        f"Columns(categorical=[{name!r}]) for categories."
    )
    return cell_numbers(cells, f"Column {name!r}", table, advice)


def _blank_codes(block: Matrix, names: list[str], missing: Sequence[MissingCode]) -> Matrix:
    block = block.copy()
    stored = _stored(block)
    for entry in missing:
        if entry.column is not None and entry.column not in names:
            continue
        if sparse.issparse(block) and parse_numbers([entry.code])[0] == 0:
            raise ValueError("0 cannot be a missing code for a sparse X. Store NaN in the empty cells.")
        coded = matches_code(stored, [entry.code])
        if entry.column is not None:
            column = block.indices if sparse.issparse(block) else np.arange(len(names))
            coded &= column == names.index(entry.column)
        stored[coded] = np.nan
    return block


def _stored(block: Matrix) -> Array:
    return block.data if sparse.issparse(block) else block


def _locate(block: Matrix, marked: Array) -> tuple[Array, ...]:
    if not sparse.issparse(block):
        return np.nonzero(marked)
    entries = np.flatnonzero(marked)
    return np.searchsorted(block.indptr, entries, side="right") - 1, block.indices[entries]
