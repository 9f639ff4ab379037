"""Predictions of a model that is linear in each task."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.estimators.coefficients import coef_table

#: Coefficients are gathered for this many cells of X at a time, which stay in the cache.
BLOCK_CELLS = 2**15


class LinearPredictor:
    """Gives `_decision`. List it before `TaskRegressor` or `TaskClassifier` among the bases."""

    coef_: Array
    intercept_: Array
    population_coef_: Array
    population_intercept_: float

    def coef_table(self) -> pd.DataFrame:
        """A row for each task and feature, with its `coef` and a `status`.

        "unmeasured": the task never measured the feature, and `coef` is NaN. "zero": the model leaves it out.
        "specific": a split method gives the task a part of its own there or, for other methods, at most half of the
        tasks have that sign. "shared": the rest.
        """
        check_is_fitted(self, "coef_")
        return coef_table(self)

    def _decision(self, X: Matrix, task: Array | None) -> Array:
        coef, intercept = self.coef_, self.intercept_
        if task is None:
            return X @ coef.T + intercept
        if (task < 0).any():  # the population goes last, where the code −1 finds it
            coef = np.vstack([coef, self.population_coef_])
            intercept = np.append(intercept, self.population_intercept_)
        return row_products(X, coef, task) + intercept[task]


def row_products(X: Matrix, coef: Array, task: Array) -> Array:
    """xᵢᵀ coef[taskᵢ] for each row of a dense or CSR matrix."""
    n_rows, n_features = X.shape
    if sparse.issparse(X):
        rows = np.repeat(np.arange(n_rows), np.diff(X.indptr))
        return np.bincount(rows, X.data * coef[task[rows], X.indices], n_rows)
    products = np.empty(n_rows)
    coef = np.ascontiguousarray(coef)
    step = max(1, BLOCK_CELLS // max(1, n_features))
    for start in range(0, n_rows, step):
        block = slice(start, start + step)
        np.einsum("ij,ij->i", X[block], coef[task[block]], out=products[block])
    return products
