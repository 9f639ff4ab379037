"""Tasks near a subspace of known rank, and the convex relaxation that this shares with clusters of tasks."""

from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.regularizers.base import Grid, LearnedStructure, Regularizer
from mtltoolbox.regularizers.blocks.simple import Ridge
from mtltoolbox.regularizers.blocks.spectral import RelaxedProjection
from mtltoolbox.regularizers.combinators import OffSubspace
from mtltoolbox.regularizers.context import Context
from mtltoolbox.regularizers.findings import Fitted, LowRank
from mtltoolbox.regularizers.grouping import count_grid, kmeans_starts

_ETAS = (0.03, 0.003, 0.3)


class Clustered(Regularizer):
    """eta(1 + eta)·min tr(W (eta·I + M)⁻¹ Wᵀ) over 0 ⪯ M ⪯ I, tr M = n_clusters

    Tasks form clusters; M relaxes the matrix that says which are together. It is plain ridge once
    n_clusters ≥ min(d, T).

    Source: convex CMTL, Zhou, Chen & Ye 2011.
    """

    def __init__(self, n_clusters: Any = "cv", eta: Any = "cv") -> None:
        self.n_clusters = n_clusters
        self.eta = eta

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"n_clusters": count_grid(min(n_features, n_tasks) - 1), "eta": _ETAS}

    def bind(self, context: Context) -> RelaxedProjection:
        return RelaxedProjection(self._count("n_clusters", context.n_tasks, "tasks"), self._number("eta", above=True))

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        _, values, right = np.linalg.svd(fitted.W, full_matrices=False)
        factor = right.T * np.sqrt(self.bind(fitted.context).shares(values, self.eta))
        clusters = kmeans_starts(factor, self.n_clusters, fitted.context.seed)[0]
        return {"clusters": fitted.by_task(clusters), "task_similarity": LowRank(factor, fitted.tasks)}


class ConvexAso(Regularizer):
    """eta(1 + eta)·min tr(Wᵀ (eta·I + M)⁻¹ W) over 0 ⪯ M ⪯ I, tr M = rank

    Tasks lie near a common subspace. It has the same optimum as `clustered`.

    Source: Chen, Tang, Liu & Ye 2009.
    """

    def __init__(self, rank: Any = "cv", eta: Any = "cv") -> None:
        self.rank = rank
        self.eta = eta

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"rank": count_grid(min(n_features, n_tasks) - 1), "eta": _ETAS}

    def bind(self, context: Context) -> Regularizer:
        return RelaxedProjection(self._count("rank", context.n_features, "features"), self._number("eta", above=True))

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return fitted.subspace(fitted.W, self.rank)


class Aso(LearnedStructure):
    """Σ_(i > rank) σ_i(W)² + ridge·‖W‖F²

    Tasks lie near a common subspace of known rank.

    Source: alternating structure optimization, Ando & Zhang 2005.
    """

    def __init__(self, rank: Any = "cv", ridge: Any = "cv") -> None:
        self.rank = rank
        self.ridge = ridge

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"rank": count_grid(min(n_features, n_tasks) - 1), "ridge": (0.03, 0.003, 0.3)}

    def bind(self, context: Context) -> Regularizer:
        most = min(context.n_features, context.n_tasks)
        return Aso(self._count("rank", most, "dimensions that W has"), self._number("ridge"))

    def starts(self, context: Context) -> list[Array]:
        return [self.refine(context.pilot, None)]

    def refine(self, W: Array, structure: Any) -> Array:
        """The leading right singular vectors."""
        return np.linalg.svd(W, full_matrices=False)[2][: self.rank].T

    def majorant(self, structure: Array) -> Regularizer:
        return OffSubspace(structure) + self.ridge * Ridge()

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return fitted.subspace(fitted.W, self.rank)
