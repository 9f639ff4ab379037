"""Groups of features that enter a model together."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mtltoolbox.data.arrays import Array, quotient
from mtltoolbox.data.tasks import Labels
from mtltoolbox.regularizers.base import Convex


def read_groups(groups: Any, labels: Labels) -> Array:
    """Each feature's group: by input column for "columns", or from lists of names. The rest stand alone."""
    if isinstance(groups, str):
        if groups != "columns":
            raise ValueError(f"groups must be 'columns' or lists of features, not {groups!r}.")
        return pd.factorize(np.array(labels.columns or labels.features))[0]
    codes = -1 - np.arange(len(labels.features))
    for code, members in enumerate(groups):
        for member in [members] if np.isscalar(members) else members:
            features = labels.features_of(member, "groups")
            if ((codes[features] >= 0) & (codes[features] != code)).any():
                raise ValueError(f"groups: {member!r} is in two groups, but groups must not overlap.")
            codes[features] = code
    return pd.factorize(codes)[0]


class GroupNorms(Convex):
    """Σ_g √|g|·‖W[g]‖F, or with `by_task` Σ_g Σ_t √|g|·‖W[g, t]‖₂ (Yuan & Lin 2006)."""

    is_norm = True

    def __init__(self, groups: Array, by_task: bool) -> None:
        self.groups = groups
        self.by_task = by_task
        self._adder = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        self._weights = np.sqrt(np.bincount(groups))[:, None]

    def value(self, W: Array) -> float:
        return float((self._weights * self._norms(W)).sum())

    def prox(self, V: Array, step: float) -> Array:
        norms = self._norms(V)
        return V * quotient(np.maximum(norms - step * self._weights, 0), norms)[self.groups]

    def dual_norm(self, S: Array) -> float:
        return float((self._norms(S) / self._weights).max())

    def cvxpy(self, W: Any) -> Any:
        import cvxpy as cp

        blocks = [W[np.flatnonzero(self.groups == group)] for group in range(len(self._weights))]
        norms = [cp.sum(cp.norm(block, 2, axis=0)) if self.by_task else cp.norm(block, "fro") for block in blocks]
        return self._weights[:, 0] @ cp.hstack(norms)

    def _norms(self, W: Array) -> Array:
        return np.sqrt(self._adder @ (W**2 if self.by_task else (W**2).sum(axis=1, keepdims=True)))
