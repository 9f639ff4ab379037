"""Tasks that lie in a common subspace."""

from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array, quotient
from mtltoolbox.regularizers.base import Grid, Regularizer
from mtltoolbox.regularizers.blocks.simple import Ridge
from mtltoolbox.regularizers.blocks.spectral import Spectral, SquaredTrace, leading_singular_values
from mtltoolbox.regularizers.context import Context
from mtltoolbox.regularizers.findings import Fitted, LowRank


class Trace(Spectral):
    """‖W‖_*, the sum of the singular values

    The tasks' coefficients span few dimensions.

    Source: Ji & Ye 2009.
    """

    is_norm = True

    def spectrum_value(self, values: Array) -> float:
        return float(values.sum())

    def spectrum_prox(self, values: Array, step: float) -> Array:
        return np.maximum(values - step, 0)

    def dual_norm(self, S: Array) -> float:
        return float(leading_singular_values(S)[0])

    def cvxpy(self, W: Any) -> Any:
        import cvxpy as cp

        return cp.normNuc(W)

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return fitted.subspace(fitted.W)


class Mtfl(SquaredTrace):
    """‖W‖_*²

    Tasks share a few learnt features. Reports their covariance D ∝ (WWᵀ)^½.

    Source: Argyriou, Evgeniou & Pontil 2008.
    """

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        factor = _root_factor(fitted.W, 1 / fitted.context.scaling.features)
        return {**fitted.subspace(fitted.W), "feature_covariance": LowRank(factor, fitted.features)}


class Mtrl(Regularizer):
    """½‖W‖_*² + ridge·‖W‖F²

    Tasks are correlated, positively or negatively. Reports their covariance ∝ (WᵀW)^½.

    Source: Zhang & Yeung 2010.
    """

    def __init__(self, ridge: Any = "cv") -> None:
        self.ridge = ridge

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"ridge": (0.1, 1.0, 10.0)}

    def bind(self, context: Context) -> Regularizer:
        return 0.5 * SquaredTrace() + self._number("ridge") * Ridge()

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        factor = _root_factor(fitted.W.T, fitted.context.scaling.targets)
        return {**fitted.subspace(fitted.W), "task_covariance": LowRank(factor, fitted.tasks)}


def _root_factor(W: Array, units: Array) -> Array:
    """F such that F·Fᵀ is (WWᵀ)^½ in the user's units, with trace one."""
    left, values, _ = np.linalg.svd(W, full_matrices=False)
    factor = left * np.sqrt(values) * units[:, None]
    return quotient(factor, np.array(np.linalg.norm(factor)))
