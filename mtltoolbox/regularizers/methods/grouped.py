"""Tasks in hard groups that are learnt with the coefficients."""

from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.regularizers.base import Grid, LearnedStructure, Regularizer
from mtltoolbox.regularizers.blocks.adaptors import ByGroup
from mtltoolbox.regularizers.blocks.simple import Ridge
from mtltoolbox.regularizers.blocks.spectral import SquaredTrace
from mtltoolbox.regularizers.combinators import OffSubspace
from mtltoolbox.regularizers.context import Context
from mtltoolbox.regularizers.findings import Fitted
from mtltoolbox.regularizers.grouping import (
    count_grid,
    kmeans_starts,
    lloyd,
    membership,
    renumbered,
    subspace_embedding,
)
from mtltoolbox.regularizers.methods.mean import RIDGES


class Kmeans(LearnedStructure):
    """min over clusterings of Σ_t ‖w_t − its cluster's mean‖² + ridge·‖W‖F²

    Tasks form clusters, each around its own mean.

    Source: the unrelaxed objective of Jacob, Bach & Vert 2008.
    """

    def __init__(self, n_clusters: Any = "cv", ridge: Any = "cv") -> None:
        self.n_clusters = n_clusters
        self.ridge = ridge

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"n_clusters": count_grid(n_tasks), "ridge": RIDGES}

    def bind(self, context: Context) -> Regularizer:
        return Kmeans(self._count("n_clusters", context.n_tasks, "tasks"), self._number("ridge"))

    def starts(self, context: Context) -> list[Array]:
        return kmeans_starts(context.pilot.T, self.n_clusters, context.seed)

    def refine(self, W: Array, structure: Array) -> Array:
        return lloyd(W.T, structure)

    def majorant(self, structure: Array) -> Regularizer:
        members = membership(structure)
        return OffSubspace(members / np.sqrt(members.sum(axis=0))) + self.ridge * Ridge()

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        centres = fitted.table(fitted.W).groupby(fitted.learned).mean()
        return {"clusters": fitted.by_task(fitted.learned), "centres": centres}


class Gmtl(LearnedStructure):
    """min over groupings of Σ_g ‖W_g‖_*²

    Tasks form groups, each in a subspace of its own.

    Source: Kang, Grauman & Sha 2011.
    """

    def __init__(self, n_groups: Any = "cv") -> None:
        self.n_groups = n_groups

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"n_groups": count_grid(min(n_tasks, 4))}

    def bind(self, context: Context) -> Regularizer:
        return Gmtl(self._count("n_groups", context.n_tasks, "tasks"))

    def starts(self, context: Context) -> list[Array]:
        tasks = context.pilot.T
        views = (subspace_embedding(tasks, self.n_groups), tasks)
        found = [each for view in views for each in kmeans_starts(view, self.n_groups, context.seed, 2)]
        return list({groups.tobytes(): groups for groups in found}.values())

    def refine(self, W: Array, structure: Array) -> Array:
        """Move each task to the group in whose feature covariance D it is cheapest, w_tᵀ D⁻¹ w_t."""
        if not W.any():
            return structure
        costs, floor = [], 1e-9 * np.abs(W).max()
        for members in membership(structure).T:
            left, values, _ = np.linalg.svd(W[:, members > 0], full_matrices=False)
            inside = (left.T @ W) ** 2
            outside = np.maximum((W**2).sum(axis=0) - inside.sum(axis=0), 0)
            costs.append((values.sum() + floor) * (1 / (values + floor) @ inside + outside / floor))
        moved = renumbered(np.argmin(costs, axis=0))
        return min(structure, moved, key=lambda groups: ByGroup(SquaredTrace(), groups).value(W))

    def majorant(self, structure: Array) -> Regularizer:
        return ByGroup(SquaredTrace(), structure)

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return {"groups": fitted.by_task(fitted.learned)}
