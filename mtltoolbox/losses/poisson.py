"""The Poisson loss, for counts."""

from typing import Any

import numpy as np
from scipy.special import xlogy

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.rows import Rows
from mtltoolbox.losses.base import Loss


class Poisson(Loss):
    """exp(z) − yz + y·log(y) − y

    Half the Poisson deviance with a log link, for y ≥ 0.
    """

    scales_target = False

    def bind(self, rows: Rows) -> Loss:
        if (rows.y < 0).any():
            raise ValueError(f"The Poisson loss needs targets of at least zero, but one is {rows.y.min():g}.")
        return self

    def value(self, y: Array, z: Array) -> Array:
        return self.response(z) - y * z + xlogy(y, y) - y

    def derivative(self, y: Array, z: Array) -> Array:
        return self.response(z) - y

    def curvature(self, y: Array, z: Array) -> Array:
        return self.response(z)

    def conjugate(self, y: Array, u: Array) -> Array:
        rate = np.maximum(y + u, 0)
        return xlogy(rate, rate) - xlogy(y, y) - u

    def cvxpy(self, y: Array, z: Any) -> Any:
        import cvxpy as cp

        return cp.exp(z) - cp.multiply(y, z) + xlogy(y, y) - y

    def response(self, z: Array) -> Array:
        return np.exp(np.minimum(z, 300))

    def lacks_minimum(self, mean: Array) -> Array:
        return mean <= 0
