"""The sorted L1 norm, whose prox makes entries equal in absolute value."""

from functools import lru_cache
from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.errors import NotApplicable
from mtltoolbox.jit import kernel
from mtltoolbox.regularizers.blocks.simple import RowNorm


def sorted_l1_prox(V: Array, weights: Array) -> Array:
    """The prox of Σ_i weights_i·|row|_(i) on each row, for falling weights: a sort and an isotonic regression.

    Bogdan, van den Berg, Sabatti, Su & Candès 2015.
    """
    V = np.ascontiguousarray(V)
    return _pool_violators(V, (-np.abs(V)).argsort(axis=1), weights)


class PairwiseMax(RowNorm):
    """On each row: l1·‖row‖₁ + pairs·Σ_(s<t) max(|row_s|, |row_t|), the OSCAR norm of Bondell & Reich 2008."""

    def __init__(self, l1: float, pairs: float) -> None:
        self.l1 = l1
        self.pairs = pairs

    def row_values(self, W: Array) -> Array:
        return np.sort(np.abs(W), axis=1) @ self._weights(W)[::-1]

    def prox(self, V: Array, step: float) -> Array:
        return sorted_l1_prox(V, step * self._weights(V))

    def dual_norm(self, S: Array) -> float:
        return float((np.sort(np.abs(S), axis=1)[:, ::-1].cumsum(axis=1) / self._weights(S).cumsum()).max())

    def cvxpy(self, W: Any) -> Any:
        import cvxpy as cp

        if W.shape[0] * W.shape[1] ** 2 > 4e6:
            raise NotApplicable("the pairwise penalty would have more than 2,000,000 terms")
        first, second = np.triu_indices(W.shape[1], 1)
        sizes = cp.abs(W)
        maxima = cp.sum(cp.maximum(sizes[:, first], sizes[:, second])) if len(first) else 0
        return self.l1 * cp.sum(sizes) + self.pairs * maxima

    def _weights(self, W: Array) -> Array:
        return _falling_weights(self.l1, self.pairs, W.shape[1])


@lru_cache(16)
def _falling_weights(l1: float, pairs: float, length: int) -> Array:
    return l1 + pairs * np.arange(length - 1, -1, -1.0)


@kernel()
def _pool_violators(V: Array, orders: Array, weights: Array) -> Array:
    result = np.empty(V.shape)
    length = V.shape[1]
    sums, counts = np.empty(length), np.empty(length, np.int64)
    for j in range(len(V)):
        order, pools = orders[j], 0
        for rank in range(length):
            total, count = abs(V[j, order[rank]]) - weights[rank], 1
            while pools > 0 and sums[pools - 1] * count <= total * counts[pools - 1]:
                pools -= 1
                total, count = total + sums[pools], count + counts[pools]
            sums[pools], counts[pools] = total, count
            pools += 1
        rank = 0
        for pool in range(pools):
            size = max(sums[pool] / counts[pool], 0.0)
            for _ in range(counts[pool]):
                result[j, order[rank]] = size if V[j, order[rank]] >= 0 else -size
                rank += 1
    return result
