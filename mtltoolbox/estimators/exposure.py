"""Exposure for counts: the expected count is exposure·exp(z)."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs.table import Table
from mtltoolbox.data.tasks import TaskData


def read_exposure(table: Table, column: Any) -> Array:
    values = np.asarray(
        pd.to_numeric(np.asarray(table.column(table.position(column, "exposure"))), errors="coerce"), float
    )
    for row in np.flatnonzero(~((values > 0) & np.isfinite(values))):
        raise ValueError(f"The exposure {column!r} must be a number above 0, but is not in {table.where(int(row))}.")
    return values


def as_rates(data: TaskData, exposure: Array) -> TaskData:
    """Rates, weighted by exposure: the Poisson loss of these is that of the counts with an offset of log(exposure)."""
    return replace(data, y=(data.y.T / exposure).T, weights=data.weights * exposure)
