"""Sparse coefficients, task by task."""

from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.sweeps import RowRule
from mtltoolbox.regularizers.base import Regularizer
from mtltoolbox.regularizers.blocks.feature_groups import GroupNorms, read_groups
from mtltoolbox.regularizers.blocks.simple import RowNorm
from mtltoolbox.regularizers.blocks.sparse_group import shrink, sparse_group_rule
from mtltoolbox.regularizers.context import Context


class Lasso(RowNorm):
    """‖W‖₁

    Each task uses a few features of its own. With `groups`, "columns" or lists of features, a group enters whole.

    Source: Tibshirani 1996.
    """

    def __init__(self, groups: Any = None) -> None:
        self.groups = groups

    def bind(self, context: Context) -> Regularizer:
        return self if self.groups is None else GroupNorms(read_groups(self.groups, context.labels), by_task=True)

    def row_values(self, W: Array) -> Array:
        return np.abs(W).sum(axis=1)

    def prox(self, V: Array, step: float) -> Array:
        return shrink(V, step, 0.0)

    def dual_norm(self, S: Array) -> float:
        return float(max(S.max(), -S.min()))

    def row_rule(self, strength: float, n_features: int) -> RowRule:
        return sparse_group_rule(strength, 0.0, n_features)

    def cvxpy(self, W: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.abs(W))
