"""Linear maps from a smaller variable to W."""

from abc import ABC, abstractmethod

import numpy as np

from mtltoolbox.data.arrays import Array, Matrix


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


class TaskOperator(LinearMap):
    """V·operator, for a sparse T × k operator. A small one is made dense, or SciPy's overhead would dominate."""

    def __init__(self, operator: Matrix) -> None:
        self.dense = operator.toarray() if np.prod(operator.shape) <= 80**2 else None
        if self.dense is None:
            self.by_row, self.by_column = operator.tocsr(), operator.T.tocsr()

    def push(self, V: Array) -> Array:
        return (self.by_column @ V.T).T if self.dense is None else V @ self.dense

    def pull(self, W: Array) -> Array:
        return (self.by_row @ W.T).T if self.dense is None else W @ self.dense.T


class OnBasis(LinearMap):
    """Θ, where W = basis·Θ."""

    def __init__(self, basis: Array) -> None:
        self.basis = basis

    def push(self, V: Array) -> Array:
        return self.basis @ V

    def pull(self, W: Array) -> Array:
        return self.basis.T @ W


class RowSpan(LinearMap):
    """Coordinates in an orthonormal basis of the span of X's rows."""

    def __init__(self, X: Matrix, products: Array) -> None:
        values, vectors = np.linalg.eigh(products)
        kept = values > 1e-13 * values[-1]
        self.X, self.mixes = X, vectors[:, kept] / np.sqrt(values[kept])
        #: The rows of X in those coordinates.
        self.rows = np.ascontiguousarray(vectors[:, kept] * np.sqrt(values[kept]))

    def push(self, V: Array) -> Array:
        return self.X.T @ (self.mixes @ V)

    def pull(self, W: Array) -> Array:
        return self.mixes.T @ (self.X @ W)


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
