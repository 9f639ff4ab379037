"""Convex relaxations of clusters of tasks and of a shared subspace."""

from typing import Any

import numpy as np

from mtltoolbox.regularizers.base import Grid, Regularizer
from mtltoolbox.regularizers.blocks.spectral import RelaxedProjection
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
