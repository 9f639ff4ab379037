"""Methods as a researcher would write them, with public names only."""

import cvxpy as cp
import numpy as np

import mtltoolbox as mtl


def shrink_rows(V, step):
    return V * np.maximum(1 - step / np.maximum(np.linalg.norm(V, axis=1, keepdims=True), 1e-300), 0)


def shrink_entries(V, step):
    return np.sign(V) * np.maximum(np.abs(V) - step, 0)


class ProxOnly(mtl.Convex):
    """Σ_j ‖w^j‖₂"""

    def value(self, W):
        return np.linalg.norm(W, axis=1).sum()

    def prox(self, V, step):
        return shrink_rows(V, step)


class ExpressionOnly(mtl.Convex):
    def cvxpy(self, W):
        return cp.sum(cp.norm(W, 2, axis=1))


class Rows(ProxOnly, ExpressionOnly):
    is_norm = True


class Entries(mtl.Convex):
    is_norm = True

    def __init__(self, weight="cv"):
        self.weight = weight

    def grid(self, n_features, n_tasks):
        return {"weight": (0.4, 0.8)}

    def value(self, W):
        return self.weight * np.abs(W).sum()

    def prox(self, V, step):
        return shrink_entries(V, step * self.weight)

    def cvxpy(self, W):
        return self.weight * cp.sum(cp.abs(W))
