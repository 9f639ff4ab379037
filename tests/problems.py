"""Small seeded problems in each layout, and estimators that fit the bare formula."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from formulas import N_FEATURES, N_TASKS
from scipy import sparse

import mtltoolbox as mtl


@dataclass(frozen=True)
class Case:
    X: object
    y: object
    weights: object
    #: (X, y, weights) for each task, dense.
    tasks: list

    def fit(self, model):
        return model.fit(self.X, self.y, sample_weight=self.weights)


def draw_targets(loss, z, rng):
    if loss == "logistic":
        y = np.where(z + rng.logistic(size=z.shape) > 0, 1.0, -1.0)
        y[:2] = np.array([1.0, -1.0]).reshape(2, *[1] * (z.ndim - 1))
        return y
    return rng.poisson(np.exp(z / 2 + 0.5)).astype(float) if loss == "poisson" else z + rng.normal(size=z.shape)


@cache
def make_case(design, loss="squared", n_features=N_FEATURES, n_rows=40):
    """`design` is "dense" or "sparse" (a list of tasks), or "shared" or "holes" (a wide Y)."""
    rng = np.random.default_rng(0)
    W = (rng.normal(size=(n_features, 1)) + 0.7 * rng.normal(size=(n_features, N_TASKS))) * 0.7
    W[3:] = 0
    if design in ("shared", "holes"):
        X, weights = rng.normal(size=(n_rows, n_features)) + 0.5, rng.uniform(0.5, 2, n_rows)
        Y = draw_targets(loss, X @ W, rng)
        if design == "holes":
            Y[2:][rng.uniform(size=Y[2:].shape) < 0.2] = np.nan
        return Case(X, Y, weights, [(X[seen], Y[seen, t], weights[seen]) for t, seen in enumerate(~np.isnan(Y.T))])
    tasks = []
    for t in range(N_TASKS):
        X = rng.normal(size=(n_rows + 3 * t, n_features)) + 0.3 * t
        X *= rng.uniform(size=X.shape) < (0.6 if design == "sparse" else 1)
        tasks.append((X, draw_targets(loss, X @ W[:, t], rng), rng.uniform(0.5, 2, len(X))))
    Xs, ys, weights = map(list, zip(*tasks, strict=True))
    return Case([sparse.csr_array(X) for X in Xs] if design == "sparse" else Xs, ys, weights, tasks)


def bare(regularizer, loss="squared", **settings):
    estimator = mtl.MultiTaskClassifier if loss == "logistic" else mtl.MultiTaskRegressor
    return estimator(regularizer, loss=loss, **{"standardize": False, "intercept_pooling": 0} | settings)
