"""MALSAR's .mat files: cell arrays X and Y, with a cell for each task."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.io import matlab

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.files.chunk import Chunk
from mtltoolbox.data.files.options import ReadOptions


class TaskArrays(NamedTuple):
    """Each task's features and targets, under the labels "1", "2", ..."""

    X: dict[str, Matrix]
    y: dict[str, Array]


class SparseFile(ValueError):
    """Raised where a table is needed, and the file holds sparse `arrays`."""

    def __init__(self, arrays: TaskArrays) -> None:
        super().__init__("A sparse .mat file must be read whole and by itself.")
        self.arrays = arrays


def read_matlab(path: Path, options: ReadOptions) -> Iterator[Chunk]:
    """A long table with the columns task, x1, x2, ... and y."""
    X, y = _read_cells(path)
    if any(map(sparse.issparse, X.values())):
        raise SparseFile(TaskArrays({task: sparse.csr_array(x) for task, x in X.items()}, y))
    features = np.vstack(list(X.values()), dtype=float).T
    tasks = np.repeat(np.arange(len(y)) + 1, [len(targets) for targets in y.values()])
    names = ["task", *(options.names or [*(f"x{j + 1}" for j in range(len(features))), "y"])]
    if len(names) != len(features) + 2:
        raise ValueError(f"Give {len(features) + 1} names: one for each column of X, then one for Y.")
    columns = [pa.array(column) for column in (tasks, *features, np.concatenate(list(y.values())))]
    yield Chunk(names, columns, np.arange(len(tasks)) + 1, None)


def _read_cells(path: Path) -> TaskArrays:
    try:
        variables = matlab.loadmat(path)
    except NotImplementedError:
        raise ValueError("MATLAB's format 7.3 is not read. Save with: save('data.mat', 'X', 'Y', '-v7')") from None
    except (matlab.MatReadError, ValueError, TypeError, IndexError, OSError, zlib.error) as error:
        raise ValueError(f"The file is damaged, or is not a MATLAB file: {error}") from error
    cells = {name.upper(): value.ravel() for name, value in variables.items() if _is_cell_array(value)}
    if not {"X", "Y"} <= cells.keys() or len(cells["X"]) != len(cells["Y"]):
        held = [name for name in variables if not name.startswith("__")]
        raise ValueError(f"Cell arrays X and Y, each with a cell for each task, are needed. Found: {held}.")
    arrays = TaskArrays({}, {})
    for task, (x, y) in enumerate(zip(cells["X"], cells["Y"], strict=True), 1):
        if not all(cell.ndim == 2 and cell.dtype.kind in "biuf" for cell in (x, y)):
            raise ValueError(f"X{{{task}}} and Y{{{task}}} must be matrices of real numbers.")
        if x.shape[1] != cells["X"][0].shape[1] or y.shape not in ((x.shape[0], 1), (1, x.shape[0])):
            raise ValueError(
                f"X{{{task}}} is {x.shape} and Y{{{task}}} is {y.shape}. X needs a row for each value of Y, "
                "and the same columns in every task."
            )
        arrays.X[str(task)] = x
        arrays.y[str(task)] = (y.toarray() if sparse.issparse(y) else y).ravel().astype(float)
    return arrays


def _is_cell_array(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object and value.size > 0
