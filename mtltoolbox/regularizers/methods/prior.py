"""Shrinkage toward coefficients that are already known."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array
from mtltoolbox.errors import NotApplicable
from mtltoolbox.regularizers.base import Regularizer
from mtltoolbox.regularizers.blocks.simple import Ridge
from mtltoolbox.regularizers.combinators import Around
from mtltoolbox.regularizers.context import Context
from mtltoolbox.regularizers.findings import Fitted
from mtltoolbox.regularizers.methods.lasso import Lasso


class Prior(Regularizer):
    """½‖W − W⁰‖F², or ‖W − W⁰‖₁ with norm="l1"

    The coefficients are near known ones. `coef` is in the user's units: T × d like `coef_`, one row for all tasks, or a
    DataFrame (tasks × features), Series or dict by name, where what is left out is zero. With no `coef`, W⁰ is zero.

    Source: prior regularization.
    """

    def __init__(self, coef: Any = None, norm: str = "l2") -> None:
        self.coef = coef
        self.norm = norm

    def bind(self, context: Context) -> Regularizer:
        if self.norm not in ("l1", "l2"):
            raise ValueError(f"prior: norm must be 'l1' or 'l2', not {self.norm!r}.")
        return Around(Lasso() if self.norm == "l1" else 0.5 * Ridge(), self._centre(context))

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return {"departure": fitted.table(fitted.parts[0]), "changed": fitted.support(fitted.parts[0])}

    def _centre(self, context: Context) -> Array:
        coef = pd.Series(self.coef) if isinstance(self.coef, Mapping) else self.coef
        centre = np.zeros((context.n_tasks, context.n_features))
        if isinstance(coef, pd.DataFrame):
            tasks, features = (
                context.task_positions(coef.index, "prior"),
                context.feature_positions(coef, "prior"),
            )
            centre[np.ix_(tasks, features)] = coef
        elif isinstance(coef, pd.Series):
            centre[:, context.feature_positions(coef.index, "prior")] = coef
        elif coef is not None:
            if np.shape(coef) not in (centre.shape, centre.shape[1:]):
                raise NotApplicable(
                    f"prior: coef has shape {np.shape(coef)}, but there are {len(centre)} tasks "
                    f"and {context.n_features} penalized features."
                )
            centre[:] = coef
        if not np.isfinite(centre).all():
            raise ValueError("prior: coef must hold finite numbers.")
        return context.scaling.to_scaled(centre.T)
