"""The logistic loss."""

from typing import Any

import numpy as np
from scipy.special import expit

from mtltoolbox.data.arrays import Array
from mtltoolbox.losses.base import Loss


class Logistic(Loss):
    """log(1 + exp(−yz))

    Logistic regression, for y = ±1.
    """

    for_classes = True
    scales_target = False

    def value(self, y: Array, z: Array) -> Array:
        return np.maximum(-y * z, 0) + np.log1p(np.exp(-np.abs(z)))

    def derivative(self, y: Array, z: Array) -> Array:
        return self.derivatives(y, z)[0]

    def curvature(self, y: Array, z: Array) -> Array:
        return self.derivatives(y, z)[1]

    def derivatives(self, y: Array, z: Array) -> tuple[Array, Array]:
        odds = np.exp(np.minimum(y * z, 300))
        wrong = 1 / (1 + odds)
        return -y * wrong, odds * wrong * wrong

    def conjugate(self, y: Array, u: Array) -> Array:
        wrong = np.clip(-y * u, 1e-300, 1 - 1e-16)
        return wrong * np.log(wrong) + (1 - wrong) * np.log1p(-wrong)

    def cvxpy(self, y: Array, z: Any) -> Any:
        import cvxpy as cp

        return cp.logistic(cp.multiply(-y, z))

    def response(self, z: Array) -> Array:
        return expit(z)

    def lacks_minimum(self, mean: Array) -> Array:
        return np.abs(mean) > 1 - 1e-12
