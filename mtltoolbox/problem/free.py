"""Exact minimisation over the directions that a penalty leaves free, which a valid dual point needs."""

import numpy as np

from mtltoolbox.data.arrays import Array, inner
from mtltoolbox.data.hessians import Grams, kronecker_sum
from mtltoolbox.problem.fit import DataFit, Point

_MOST_DIRECTIONS = 2000


class FreeDirections:
    """The moves W + C·basisᵀ, for a T × k basis."""

    def __init__(self, fit: DataFit, basis: Array) -> None:
        self.fit, self.basis = fit, basis
        self._curvature: Grams | None = None

    def minimise(self, point: Point) -> Point | None:
        """The best point among the moves, by Newton's method; None if they are too many or there is no best."""
        if self.basis.shape[1] == 0:
            return point
        if self.basis.shape[1] * self.fit.shape[0] > _MOST_DIRECTIONS:
            return None
        scale, decrement = abs(self.fit.null.value), np.inf
        for attempt in range(30):
            if self._curvature is None or (not self.fit.is_quadratic and decrement > 1e-8 * scale):
                if (blocks := point.hessian.blocks()) is None:
                    return None
                self._curvature = Grams(kronecker_sum(blocks, self.basis)[None], 1)
            slope = (point.gradient @ self.basis).reshape(-1, 1)
            step = self._curvature.solve(slope, 0.0)
            decrement = inner(slope, step)
            if decrement <= (1e-24 if attempt < 3 else 1e-19) * scale:
                return point
            move = step.reshape(self.fit.shape[0], -1) @ self.basis.T
            for length in 0.5 ** np.arange(20):
                if (moved := self.fit.at(point.W - length * move)).value <= point.value + 1e-13 * scale:
                    break
            point = moved
        return None
