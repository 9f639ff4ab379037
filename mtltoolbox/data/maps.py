"""Linear maps from a smaller variable to W."""

from abc import ABC, abstractmethod

import numpy as np

from mtltoolbox.data.arrays import Array


class LinearMap(ABC):
    """A map from some variable to W, with its adjoint."""

    @abstractmethod
    def push(self, V: Array) -> Array: ...

    @abstractmethod
    def pull(self, W: Array) -> Array: ...


class TiedColumn(LinearMap):
    """Every task is v / √T, so that ‖W‖F = ‖v‖."""

    def __init__(self, n_tasks: int) -> None:
        self.n_tasks = n_tasks

    def push(self, V: Array) -> Array:
        return V @ np.full((1, self.n_tasks), self.n_tasks**-0.5)

    def pull(self, W: Array) -> Array:
        return W.sum(axis=1, keepdims=True) / np.sqrt(self.n_tasks)


class Selection(LinearMap):
    """Some rows of W, the others being zero."""

    def __init__(self, features: Array, shape: tuple[int, int]) -> None:
        self.features, self.shape = features, shape

    def push(self, V: Array) -> Array:
        return embed(V, self.features, self.shape[0])

    def pull(self, W: Array) -> Array:
        return W[self.features]


class OnBasis(LinearMap):
    """Θ, where W = basis·Θ."""

    def __init__(self, basis: Array) -> None:
        self.basis = basis

    def push(self, V: Array) -> Array:
        return self.basis @ V

    def pull(self, W: Array) -> Array:
        return self.basis.T @ W


class OnCodes(LinearMap):
    """U, flattened to one column, where W = U·codes."""

    def __init__(self, codes: Array) -> None:
        self.codes = codes

    def push(self, V: Array) -> Array:
        return V.reshape((V.shape[0] // len(self.codes), len(self.codes)), order="C") @ self.codes

    def pull(self, W: Array) -> Array:
        return (W @ self.codes.T).reshape(-1, 1)


def embed(rows: Array, features: Array, n_features: int) -> Array:
    """A matrix that is zero but for the given rows."""
    W = np.zeros((n_features, rows.shape[1]))
    W[features] = rows
    return W
