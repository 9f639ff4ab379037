"""Tasks in a sequence: numeric or date labels, an ordered categorical, a wide Y's columns, a list, or `order=`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.regularizers.base import Grid, LearnedStructure, Regularizer
from mtltoolbox.regularizers.blocks.adaptors import Chained
from mtltoolbox.regularizers.blocks.simple import Ridge
from mtltoolbox.regularizers.blocks.sparse_group import SparseGroup, WeightedL1
from mtltoolbox.regularizers.blocks.total_variation import TotalVariation, incidence
from mtltoolbox.regularizers.combinators import OnTasks
from mtltoolbox.regularizers.context import Context
from mtltoolbox.regularizers.findings import Fitted
from mtltoolbox.regularizers.methods.l21 import L21


class Temporal(Regularizer):
    """‖W‖₂,₁ + smooth·‖ΔW‖F² + ridge·‖W‖F²

    Tasks in a sequence use the same few features, and change smoothly.

    Source: Zhou, Yuan, Liu & Ye 2011.
    """

    def __init__(self, smooth: Any = "cv", ridge: Any = 0.0, order: Sequence[Any] | None = None) -> None:
        self.smooth = smooth
        self.ridge = ridge
        self.order = order

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"smooth": (10.0, 100.0, 1.0), "ridge": (0.0, 0.1, 1.0)}

    def bind(self, context: Context) -> Regularizer:
        order = context.task_order(self.order, self.name)
        changes = OnTasks(Ridge(), incidence(context.n_tasks, order[1:], order[:-1]))
        return L21() + self._number("smooth") * changes + self._number("ridge") * Ridge()


class Fused(Regularizer):
    """‖W‖₂,₁ + l1·‖W‖₁ + fuse·‖ΔW‖₁

    Tasks in a sequence use the same few features, and change at a few points.

    Source: Zhou, Liu, Narayan & Ye 2012.
    """

    def __init__(self, l1: Any = "cv", fuse: Any = "cv", order: Sequence[Any] | None = None) -> None:
        self.l1 = l1
        self.fuse = fuse
        self.order = order

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"fuse": (1.0, 0.25, 4.0), "l1": [share / n_tasks**0.5 for share in (0.1, 1.0)]}

    def bind(self, context: Context) -> Regularizer:
        changes = TotalVariation(context.task_order(self.order, self.name))
        return Chained([(self._number("fuse"), changes), (1.0, SparseGroup(self._number("l1")))])

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return _describe_changes(fitted, fitted.context.task_order(self.order, self.name))


class SqrtFused(LearnedStructure):
    """Σ_j sqrt(‖w^j‖₁) + fuse·‖ΔW‖₁

    As `fused`, with less shrinkage of the features that stay.

    Source: the non-convex fused group lasso of Zhou, Liu, Narayan & Ye 2012.
    """

    path_rises = True
    _changes: TotalVariation

    def __init__(self, fuse: Any = "cv", order: Sequence[Any] | None = None) -> None:
        self.fuse = fuse
        self.order = order

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"fuse": (1.0, 0.25, 4.0)}

    def bind(self, context: Context) -> Regularizer:
        bound = SqrtFused(self._number("fuse"), self.order)
        bound._changes = TotalVariation(context.task_order(self.order, self.name))
        return bound

    def starts(self, context: Context) -> list[Array]:
        return [self.refine(context.pilot, None)]

    def refine(self, W: Array, structure: Any) -> Array:
        """The roots at which tangents touch. A floor keeps the slope finite at zero."""
        return np.maximum(np.sqrt(np.abs(W).sum(axis=1)), 1e-10)

    def majorant(self, structure: Array) -> Regularizer:
        return Chained([(self.fuse, self._changes), (1.0, WeightedL1(1 / (2 * structure)))])

    def offset(self, structure: Array) -> float:
        return float(structure.sum() / 2)

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return _describe_changes(fitted, fitted.context.task_order(self.order, self.name))


def _describe_changes(fitted: Fitted, order: Array) -> dict[str, Any]:
    """Also the size of the jump into each task from the one before it, and the jumps that stand out."""
    jumps = np.zeros(len(order))
    jumps[order[1:]] = np.linalg.norm(np.diff(fitted.W[:, order]), axis=0)
    changes = {"jumps": fitted.by_task(jumps).iloc[order], "change_points": fitted.standing_out(jumps)}
    return {"support": fitted.support(fitted.W), **changes}
