"""The squared loss."""

from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.losses.base import Loss


class Squared(Loss):
    """½(y − z)²

    Least squares.
    """

    is_squared = True

    def value(self, y: Array, z: Array) -> Array:
        return (y - z) ** 2 / 2

    def derivative(self, y: Array, z: Array) -> Array:
        return z - y

    def curvature(self, y: Array, z: Array) -> Array:
        return np.ones_like(z)

    def conjugate(self, y: Array, u: Array) -> Array:
        return u * y + u**2 / 2

    def cvxpy(self, y: Array, z: Any) -> Any:
        import cvxpy as cp

        return cp.square(y - z) / 2
