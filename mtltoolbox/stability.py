"""Stability selection (Meinshausen & Bühlmann 2010): which findings come back when the data are halved."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils.parallel import Parallel, delayed

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.estimators.fitting import RegularizedEstimator
from mtltoolbox.regularizers import Structure
from mtltoolbox.tuning.folds import make_splits


@dataclass(frozen=True, eq=False)
class Stability:
    """Shares of the resamples."""

    #: For each feature: some task used it.
    features: pd.Series
    #: Tasks × features: the task used the feature. NaN where it never measured it.
    selected: pd.DataFrame
    #: For each resample, a row of group numbers (−1 for none) for each way in which the method groups the tasks.
    groupings: list[Array]
    #: The settings that every resample was fitted with.
    params: dict[str, Any]

    @property
    def grouped(self) -> pd.DataFrame:
        """Tasks × tasks: the two were in one cluster or group, or tied; for OSCAR-MTL, the mean over the facets."""
        tasks = self.selected.index
        total = np.zeros((len(tasks), len(tasks)))
        for views in self.groupings:
            for groups in views:
                total += ((groups[:, None] == groups) & (groups >= 0)) / len(views)
        np.fill_diagonal(total, len(self.groupings))
        return pd.DataFrame(total / len(self.groupings), index=tasks, columns=tasks)


def stability_selection(
    model: RegularizedEstimator,
    X: Any,
    y: Any,
    *,
    n_resamples: int = 50,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Stability:
    """Fit `model` to random halves of each task. What it leaves to tuning is tuned once, on another half.

    Tuning for prediction keeps weak features; `alpha="cv-1se"` or a larger alpha separates the stable ones better.
    """
    if not isinstance(model, RegularizedEstimator):
        raise TypeError(f"stability_selection needs a MultiTaskRegressor or a MultiTaskClassifier, not {model!r}.")
    if not isinstance(n_resamples, int) or n_resamples < 1:
        raise ValueError(f"n_resamples must be a whole number of at least 1, not {n_resamples!r}.")
    model = clone(model).set_params(warm_start=False)
    data = model._binary(model._read(X, y, sample_weight, groups))
    splits = make_splits(data, n_resamples + 1, 0.5, classes=is_classifier(model), random_state=random_state)
    if len(splits) < 2:
        raise ValueError("There are too few rows, or groups, to draw halves from.")
    model._fit(data.take(splits[0][0]))
    params = model.best_params_
    model.set_params(**model.frozen().get_params(deep=False))
    found = Parallel(n_jobs)(delayed(_findings)(model, data, rows) for rows, _ in splits[1:])
    used = np.mean([each for each, _ in found], axis=0)
    if model.schema_.unmeasured is not None:
        used[model.schema_.unmeasured] = np.nan
    return Stability(
        pd.Series(np.mean([each.any(axis=0) for each, _ in found], axis=0), index=model.feature_names_),
        pd.DataFrame(used, index=model.tasks_, columns=model.feature_names_),
        [each for _, each in found],
        params,
    )


def _findings(model: RegularizedEstimator, data: TaskData, rows: Array) -> tuple[Array, Array]:
    model = copy.copy(model)
    model._fit(data.take(rows))
    return model.coef_ != 0, _groupings(model.structure_, model.coef_)


def _groupings(structure: Structure, coef: Array) -> Array:
    if "task_groups" in structure:
        return structure["task_groups"]["group"].to_numpy().reshape(-1, len(coef)) - 1
    for key in ("clusters", "groups"):
        if key in structure:
            return structure[key].to_numpy()[None]
    # Other methods group tasks only by giving them the very same coefficients.
    groups = np.unique(coef.astype(np.float32), axis=0, return_inverse=True)[1].ravel()
    return np.where(coef.any(axis=1), groups, -1)[None]
