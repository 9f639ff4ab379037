"""A penalty that stops growing once a feature has proved itself."""

from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.regularizers.base import Grid, LearnedStructure, Regularizer
from mtltoolbox.regularizers.blocks.sparse_group import WeightedL1
from mtltoolbox.regularizers.context import Context
from mtltoolbox.regularizers.findings import Fitted


class CappedL1(LearnedStructure):
    """Σ_j min(‖w^j‖₁, cap)

    Tasks use the same few features, and strong ones are not shrunk at all.

    Source: multi-stage multi-task feature learning, Gong, Ye & Zhang 2012.
    """

    def __init__(self, cap: Any = "cv") -> None:
        self.cap = cap

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"cap": [size * n_tasks for size in (0.1, 0.03, 0.01, 0.3)]}

    def bind(self, context: Context) -> Regularizer:
        return CappedL1(self._number("cap", above=True))

    def starts(self, context: Context) -> list[Array]:
        return [np.zeros(context.n_features, bool)]

    def refine(self, W: Array, structure: Array) -> Array:
        return np.abs(W).sum(axis=1) >= self.cap

    def majorant(self, structure: Array) -> Regularizer:
        return WeightedL1(1.0 - structure)

    def offset(self, structure: Array) -> float:
        return float(self.cap * structure.sum())

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return {"support": fitted.support(fitted.W), "unshrunk": fitted.support(fitted.learned[:, None])}
