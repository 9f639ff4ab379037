"""Products with a stack of small matrices, one a task."""

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.jit import kernel


def multiply_by_task(matrices: Array, W: Array) -> Array:
    """Each column of W times its own matrix, or all times the one matrix."""
    if len(matrices) == 1:
        return matrices[0] @ W
    return _multiply_by_task(np.ascontiguousarray(matrices), np.ascontiguousarray(W))


@kernel()
def _multiply_by_task(matrices: Array, W: Array) -> Array:
    n_tasks, n_rows, n_columns = matrices.shape
    products, w = np.empty((n_rows, n_tasks)), np.empty(n_columns)
    for t in range(n_tasks):
        for k in range(n_columns):
            w[k] = W[k, t]
        for j in range(n_rows):
            total = 0.0
            for k in range(n_columns):
                total += matrices[t, j, k] * w[k]
            products[j, t] = total
    return products


@kernel()
def filter_by_task(vectors: Array, gains: Array, B: Array) -> Array:
    """V_t·diag(gains_t)·V_tᵀ·b_t, while V_t is in the cache."""
    size, n_tasks = B.shape
    filtered, rotated = np.empty((size, n_tasks)), np.empty(size)
    for t in range(n_tasks):
        for k in range(size):
            rotated[k] = 0.0
        for j in range(size):
            entry = B[j, t]
            for k in range(size):
                rotated[k] += vectors[t, j, k] * entry
        for k in range(size):
            rotated[k] *= gains[k, t]
        for j in range(size):
            total = 0.0
            for k in range(size):
                total += vectors[t, j, k] * rotated[k]
            filtered[j, t] = total
    return filtered


def kronecker_sum(matrices: Array, vectors: Array) -> Array:
    """Σ_t matrices_t ⊗ vectors_t vectors_tᵀ, for T × k vectors and T (or one) d × d matrices."""
    (n_tasks, width), size = vectors.shape, matrices.shape[1]
    if len(matrices) == 1:
        return np.kron(matrices[0], vectors.T @ vectors)
    pairs = (vectors[:, :, None] * vectors[:, None, :]).reshape(n_tasks, -1)
    summed = (matrices.reshape(n_tasks, -1).T @ pairs).reshape(size, size, width, width)
    return summed.transpose(0, 2, 1, 3).reshape(size * width, size * width)
