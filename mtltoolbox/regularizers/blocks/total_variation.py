"""Differences between consecutive tasks, and the prox of their absolute sum."""

from typing import Any

import numpy as np
from scipy import sparse

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.jit import kernel
from mtltoolbox.regularizers.base import Convex


def incidence(n_tasks: int, first: Array, second: Array, signs: Array | float = 1.0) -> Matrix:
    """The T × k operator whose columns give w_first − sign·w_second."""
    entries = np.concatenate([np.ones(len(first)), -np.ones(len(first)) * signs])
    places = (np.concatenate([first, second]), np.tile(np.arange(len(first)), 2))
    return sparse.csr_array((entries, places), shape=(n_tasks, len(first)))


class TotalVariation(Convex):
    """‖ΔW‖₁, with the tasks taken in `order`."""

    is_row_separable = True

    def __init__(self, order: Array) -> None:
        self.order = order

    def value(self, W: Array) -> float:
        return float(np.abs(np.diff(W[:, self.order])).sum())

    def prox(self, V: Array, step: float) -> Array:
        return _fuse(np.ascontiguousarray(V), self.order, float(step)) if step > 0 else V.copy()

    def cvxpy(self, W: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.abs(W[:, self.order[1:]] - W[:, self.order[:-1]])) if len(self.order) > 1 else 0


@kernel()
def _fuse(V: Array, order: Array, step: float) -> Array:
    """Dynamic programming (Johnson 2013), linear in T.

    The derivative of the best cost so far, as a function of the current entry, is piecewise linear. Its knots lie in a
    double-ended queue, each with the change in slope and level that it brings. Every step clips it to ±step.
    """
    length = len(order)
    result = np.empty(V.shape)
    knots, slopes, levels = np.empty(2 * length), np.empty(2 * length), np.empty(2 * length)
    lows, highs = np.empty(length), np.empty(length)
    for j in range(len(V)):
        head = tail = length
        for t in range(length):
            entry, clipped = V[j, order[t]], step if t > 0 else 0.0
            floor = -step if t < length - 1 else 0.0
            slope, level = 1.0, -entry - clipped
            while head < tail and slope * knots[head] + level < floor:
                slope, level, head = slope + slopes[head], level + levels[head], head + 1
            lows[t] = (floor - level) / slope
            if t == length - 1:
                break
            end_slope, end_level = 1.0, clipped - entry
            while head < tail and end_slope * knots[tail - 1] + end_level > step:
                tail -= 1
                end_slope, end_level = end_slope - slopes[tail], end_level - levels[tail]
            highs[t] = (step - end_level) / end_slope
            head -= 1
            knots[head], slopes[head], levels[head] = lows[t], slope, level + step
            knots[tail], slopes[tail], levels[tail] = highs[t], -end_slope, step - end_level
            tail += 1
        fused = lows[length - 1]
        result[j, order[length - 1]] = fused
        for t in range(length - 2, -1, -1):
            fused = min(max(fused, lows[t]), highs[t])
            result[j, order[t]] = fused
    return result
