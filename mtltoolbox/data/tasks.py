"""Checked, numeric multi-task data: what every layout of input becomes."""

from dataclasses import dataclass, replace
from itertools import product
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.errors import suggest


@dataclass(frozen=True)
class Labels:
    """What the user calls the tasks and the features."""

    tasks: pd.Index
    features: tuple[str, ...]
    #: Whether the order of `tasks` means something (numbers, dates, an ordered categorical, columns, a list).
    ordered: bool = True
    #: For each feature, the input column that it came from; a category's dummies share one.
    columns: tuple[str, ...] = ()

    def features_of(self, key: object, option: str) -> Array:
        """The positions of a feature, or of all that came from an input column, given by name or number."""
        names = [str(key), f"x{key}"] if isinstance(key, Integral) else [str(key)]
        for name, known in product(names, (self.features, self.columns)):
            if name in known:
                return np.flatnonzero(np.array(known) == name)
        raise ValueError(
            f"{option} names the unknown feature {key!r}. {suggest(key, dict.fromkeys(self.columns + self.features))}"
        )


@dataclass(frozen=True)
class TaskData:
    """Rows in the caller's order, as a long table (`task` is set) or a wide Y (`task` is None).

    The arrays may be the caller's own, so they are never written to.
    """

    #: n × d, finite float64, dense or CSR.
    X: Matrix
    #: (n,) for a long table, n × T for a wide Y. NaN is unobserved, and two classes are ±1.
    y: Array
    #: (n,) positions in `labels.tasks`.
    task: Array | None
    #: (n,) finite and non-negative.
    weights: Array
    labels: Labels
    #: (n,) integer codes of the rows that a split must keep together.
    groups: Array | None = None

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_features(self) -> int:
        return len(self.labels.features)

    @property
    def n_tasks(self) -> int:
        return len(self.labels.tasks)

    def take(self, rows: Array) -> Self:
        """The given rows, with every task kept, even one that is left with no rows."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            task=None if self.task is None else self.task[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )
