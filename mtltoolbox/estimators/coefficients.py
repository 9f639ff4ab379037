"""The coefficients as a tidy table."""

from typing import Any

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array

STATUSES = ("shared", "specific", "zero", "unmeasured")


def coef_table(model: Any) -> pd.DataFrame:
    if hasattr(model, "estimators_"):
        tables = {label: coef_table(member) for label, member in zip(model.classes_, model.estimators_, strict=True)}
        return pd.concat(tables, names=["class"]).reset_index(level=0).reset_index(drop=True)
    coef, unmeasured = model.coef_, model.schema_.unmeasured
    unmeasured = np.zeros(coef.shape, bool) if unmeasured is None else unmeasured
    status = np.select([unmeasured, coef == 0, _is_specific(model, unmeasured)], [3, 2, 1], 0)
    n_tasks, n_features = coef.shape
    return pd.DataFrame(
        {
            "task": model.tasks_.repeat(n_features),
            "feature": np.tile(model.feature_names_, n_tasks),
            "coef": np.where(unmeasured, np.nan, coef).ravel(),
            "status": pd.Categorical.from_codes(status.ravel(), STATUSES),
        }
    )


def _is_specific(model: Any, unmeasured: Array) -> Array:
    """Where a split has a part of the task's own; for other methods, where few tasks agree on the sign."""
    signs = np.sign(model.coef_) * ~unmeasured
    agreeing = np.where(signs > 0, (signs > 0).sum(axis=0), (signs < 0).sum(axis=0))
    is_specific = agreeing <= np.maximum((~unmeasured).sum(axis=0) / 2, 1)
    for key in ("specific", "deviations"):
        if key in getattr(model, "structure_", ()):
            own = model.structure_[key]
            features = pd.Index(model.feature_names_).get_indexer(own.columns)
            is_specific[: len(own), features] = own.to_numpy() != 0
    return is_specific
