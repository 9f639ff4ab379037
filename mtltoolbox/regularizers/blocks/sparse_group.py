"""Norms that make entries or whole rows zero, with their exact row minimiser."""

from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array, row_norms
from mtltoolbox.data.sweeps import ROW_RULE, RowRule
from mtltoolbox.jit import kernel
from mtltoolbox.regularizers.base import Convex
from mtltoolbox.regularizers.blocks.simple import RowNorm


def shrink(V: Array, l1: float | Array, l2: float) -> Array:
    """The prox of l1·‖row‖₁ + l2·‖row‖₂ on each row. `l1` may differ from row to row."""
    return _shrink(np.ascontiguousarray(V), np.array(l1, float, ndmin=1), float(l2))


def sparse_group_rule(l1: float | Array, l2: float, n_features: int) -> RowRule:
    """The rule of l1·‖row‖₁ + l2·‖row‖₂."""
    parameters = np.empty((n_features, 2))
    parameters[:, 0], parameters[:, 1] = l1, l2
    return RowRule(_sparse_group_row, parameters, slopes=None if l2 else parameters[:, :1] * [-1.0, 1.0])


class SparseGroup(RowNorm):
    """‖W‖₂,₁ + l1·‖W‖₁"""

    def __init__(self, l1: float) -> None:
        self.l1 = l1

    def row_values(self, W: Array) -> Array:
        return row_norms(W) + self.l1 * np.abs(W).sum(axis=1)

    def prox(self, V: Array, step: float) -> Array:
        return shrink(V, step * self.l1, step)

    def row_rule(self, strength: float, n_features: int) -> RowRule:
        return sparse_group_rule(strength * self.l1, strength, n_features)

    def cvxpy(self, W: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.norm(W, 2, axis=1)) + self.l1 * cp.sum(cp.abs(W))


class WeightedL1(Convex):
    """Σ_j weights_j·‖w^j‖₁"""

    is_row_separable = True

    def __init__(self, weights: Array) -> None:
        self.weights = weights
        self.is_norm = bool((weights > 0).all())

    def restrict(self, rows: Array) -> Convex:
        return WeightedL1(self.weights[rows])

    def value(self, W: Array) -> float:
        return float(self.weights @ np.abs(W).sum(axis=1))

    def prox(self, V: Array, step: float) -> Array:
        return shrink(V, step * self.weights, 0.0)

    def dual_norm(self, S: Array) -> float:
        return float((np.abs(S).max(axis=1) / self.weights).max())

    def row_rule(self, strength: float, n_features: int) -> RowRule:
        return sparse_group_rule(strength * self.weights, 0.0, n_features)

    def cvxpy(self, W: Any) -> Any:
        import cvxpy as cp

        # A weight this large holds its row at zero, and as a number it would wreck a conic solver's accuracy.
        held = self.weights > 1e8
        total = np.where(held, 0, self.weights) @ cp.sum(cp.abs(W), axis=1)
        return total + cp.transforms.indicator([W[held] == 0]) if held.any() else total


@kernel()
def _shrink(V: Array, l1: Array, l2: float) -> Array:
    result = np.empty(V.shape)
    for j in range(len(V)):
        threshold, square = l1[j if len(l1) > 1 else 0], 0.0
        for t in range(V.shape[1]):
            entry = V[j, t] - min(max(V[j, t], -threshold), threshold)
            result[j, t] = entry
            square += entry * entry
        if l2 > 0:
            share = max(1 - l2 / np.sqrt(square), 0.0)
            for t in range(V.shape[1]):
                result[j, t] *= share
    return result


@kernel(ROW_RULE)
def _sparse_group_row(target: Array, curvature: Array, parameters: Array, row: Array) -> None:
    l1, l2 = parameters[0], parameters[1]
    square = bent = 0.0
    for t in range(len(row)):
        pull = (target[t] - min(max(target[t], -l1), l1)) * (curvature[t] > 0)
        row[t] = pull
        square += pull * pull
        bent += pull * pull * curvature[t]
    if square <= l2 * l2:
        for t in range(len(row)):
            row[t] = 0.0
        return
    # The row is pull·r / (curvature·r + l2), where its length r makes ‖pull / (curvature·r + l2)‖ one.
    # The reciprocal of that norm is concave and nearly linear in r, so Newton's method rises to the root.
    length = (np.sqrt(square) - l2) * square / bent
    for _ in range(50 if l2 > 0 else 0):
        square = slope = 0.0
        for t in range(len(row)):
            inverse = 1 / (curvature[t] * length + l2)
            share = (row[t] * inverse) ** 2
            square += share
            slope += share * curvature[t] * inverse
        step = square * (np.sqrt(square) - 1) / slope
        length += step
        if step <= 1e-7 * length:
            break
    for t in range(len(row)):
        row[t] = row[t] * length / max(curvature[t] * length + l2, 1e-300)
