"""Functions of the singular values, whose prox is one SVD and a prox on a vector."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.regularizers.base import Convex


def singular_values(W: Array) -> Array:
    return np.linalg.svd(W, compute_uv=False)


def leading_singular_values(W: Array) -> Array:
    """Quicker than `singular_values`, but those under 1e-8 of the largest are only rounding error."""
    squares = np.linalg.eigvalsh(W @ W.T if len(W) <= W.shape[1] else W.T @ W)
    return np.sqrt(np.maximum(squares[::-1], 0))


def common_threshold(values: Array, slack: float, budget: float = 0.0) -> Array:
    """For falling values along the last axis, the τ ≥ 0 at which Σ max(value − τ, 0) = budget + slack·τ."""
    counts = np.arange(1, values.shape[-1] + 1)
    return np.maximum(((values.cumsum(axis=-1) - budget) / (counts + slack)).max(axis=-1, keepdims=True), 0)


class Spectral(Convex, ABC):
    """A symmetric function of the singular values, which are handed over in falling order."""

    is_rotation_invariant = True

    @abstractmethod
    def spectrum_value(self, values: Array) -> float: ...

    @abstractmethod
    def spectrum_prox(self, values: Array, step: float) -> Array: ...

    def value(self, W: Array) -> float:
        return self.spectrum_value(singular_values(W))

    def prox(self, V: Array, step: float) -> Array:
        if len(V) > V.shape[1]:
            return self.prox(V.T, step).T.copy()
        squares, vectors = np.linalg.eigh(V @ V.T)
        values, vectors = np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1]
        shrunk = self.spectrum_prox(values, step)
        rank = np.count_nonzero(shrunk)
        if rank and values[rank - 1] < 1e-5 * values[0] and not self._shrinks_evenly(values, shrunk):
            left, values, right = np.linalg.svd(V, full_matrices=False)
            return (left * self.spectrum_prox(values, step)) @ right
        vectors = np.ascontiguousarray(vectors[:, :rank])
        return (vectors * (shrunk[:rank] / values[:rank])) @ (vectors.T @ V)

    @staticmethod
    def _shrinks_evenly(values: Array, shrunk: Array) -> bool:
        """Whether the values that the Gram matrix has blurred all shrink by one factor, so that no harm is done."""
        blurred = (values < 1e-5 * values[0]) & (values > 0)
        return blurred.sum() > 1 and np.ptp(shrunk[blurred] / values[blurred]) < 1e-12


class SquaredTrace(Spectral):
    """‖W‖_*²"""

    def spectrum_value(self, values: Array) -> float:
        return float(values.sum() ** 2)

    def spectrum_prox(self, values: Array, step: float) -> Array:
        return np.maximum(values - common_threshold(values, 1 / (2 * step)), 0) if step else values

    def conjugate(self, S: Array) -> float:
        return float(leading_singular_values(S)[0] ** 2 / 4)

    def cvxpy(self, W: Any) -> Any:
        import cvxpy as cp

        return cp.square(cp.normNuc(W))


class TraceBall(Spectral):
    """The constraint ‖W‖_* ≤ radius."""

    is_constraint = True

    def __init__(self, radius: float) -> None:
        self.radius = radius

    def spectrum_value(self, values: Array) -> float:
        return 0.0 if values.sum() <= self.radius * (1 + 1e-9) else np.inf

    def spectrum_prox(self, values: Array, step: float) -> Array:
        return np.maximum(values - common_threshold(values, 0.0, self.radius), 0)

    def conjugate(self, S: Array) -> float:
        return float(self.radius * leading_singular_values(S)[0])

    def cvxpy(self, W: Any) -> Any:
        import cvxpy as cp

        return cp.transforms.indicator([cp.normNuc(W) <= self.radius])


class RelaxedProjection(Spectral):
    """eta(1 + eta)·min tr(W (eta·I + M)⁻¹ Wᵀ) over 0 ⪯ M ⪯ I with tr M = rank"""

    def __init__(self, rank: int, eta: float) -> None:
        self.rank = rank
        self.eta = eta

    def spectrum_value(self, values: Array) -> float:
        return float(self._scale * (values**2 / (self.eta + self.shares(values, self.eta))).sum())

    def spectrum_prox(self, values: Array, step: float) -> Array:
        pull = 2 * step * self._scale
        freedom = self.eta + self.shares(values, self.eta + pull)
        return values * freedom / (freedom + pull)

    def conjugate(self, S: Array) -> float:
        squares = leading_singular_values(S) ** 2
        return float((self.eta * squares.sum() + squares[: self.rank].sum()) / (4 * self._scale))

    def shares(self, values: Array, floor: float) -> Array:
        """The eigenvalues m of M that minimise Σ value² / (floor + m): m = clip(τ·value − floor, 0, 1)."""
        positive = values[values > 1e-100 * values[0]]
        if len(positive) <= self.rank:
            return (values > 0).astype(float)
        knots = np.concatenate([floor / positive, (floor + 1) / positive])
        knots.sort()
        totals = np.clip(knots[:, None] * positive - floor, 0, 1).sum(axis=1)
        return np.clip(np.interp(self.rank, totals, knots) * values - floor, 0, 1)

    def cvxpy(self, W: Any) -> Any:
        import cvxpy as cp

        # M may sit on either side of W, and the shorter side makes the smaller programme.
        short = W if W.shape[0] <= W.shape[1] else W.T
        size = short.shape[0]
        M = cp.Variable((size, size), symmetric=True)
        feasible = [M >> 0, np.eye(size) >> M, cp.trace(M) == min(self.rank, size)]
        return self._scale * cp.matrix_frac(short, self.eta * np.eye(size) + M) + cp.transforms.indicator(feasible)

    @property
    def _scale(self) -> float:
        return self.eta * (1 + self.eta)
