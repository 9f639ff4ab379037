"""The estimators that fit any loss with any regularizer."""

from dataclasses import replace
from typing import Any

import numpy as np

from mtltoolbox import registry
from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs import Columns, Encoded
from mtltoolbox.data.inputs.layouts import InputRows
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.estimators.classifier import TaskClassifier, weigh_classes
from mtltoolbox.estimators.exposure import as_rates, read_exposure
from mtltoolbox.estimators.fitting import RegularizedEstimator, Sampler
from mtltoolbox.estimators.regressor import TaskRegressor
from mtltoolbox.losses import Loss, Poisson
from mtltoolbox.regularizers import Regularizer
from mtltoolbox.solvers import Solver
from mtltoolbox.tuning.training import Setup


class MultiTaskRegressor(RegularizedEstimator, TaskRegressor):
    """Minimise (1/m) Σ_t Σ_i s_ti·loss(y_ti, x_tiᵀw_t + b_t) + alpha·Ω(W), where m is the mean task size.

    X and y are a long table (X holds the `task` column), a shared X with a wide Y, or a list or dict with an entry a
    task. `standardize=False, intercept_pooling=0` and numbers for alpha and the shape give the bare formula.
    The manual's page on estimators describes each parameter and fitted attribute.
    """

    exposure: Any

    def __init__(
        self,
        regularizer: str | Regularizer = "mean",
        *,
        alpha: Any = "cv",
        loss: Any = "squared",
        solver: str | Solver = "auto",
        task: Any = None,
        columns: Columns | None = None,
        exposure: Any = None,
        fit_intercept: bool = True,
        intercept_pooling: Any = "cv",
        standardize: bool | str = True,
        task_weight: str = "rows",
        unpenalized: Any = None,
        penalty_weights: Any = None,
        positive: bool = False,
        unknown_task: str = "error",
        cv: Any = 5,
        tol: float = 1e-6,
        max_iter: int = 2000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        _store(**locals())

    def _predict(self, new: Encoded) -> Array:
        z = self._decision(new.X, new.task)
        expected = self.loss_.task_response(z, np.arange(z.shape[1]) if new.task is None else new.task)
        return expected if self.exposure is None else (expected.T * read_exposure(new.rows.table, self.exposure)).T

    def _columns(self) -> Columns | None:
        if self.exposure is None:
            return self.columns
        columns = self.columns or Columns()
        return replace(columns, drop=(*columns.drop, self.exposure))

    def _read(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> TaskData:
        data = super()._read(X, y, sample_weight, groups)
        if self.exposure is None:
            return data
        # Relative to their mean, exposures leave the task size and the pooling of intercepts as they are.
        exposure = read_exposure(InputRows.read(X).table, self.exposure)
        counted = data.weights * (~np.isnan(data.y)).reshape(data.n_rows, -1).sum(axis=1)
        self.exposure_unit_ = float(np.average(exposure, weights=counted)) if self.fit_intercept else 1.0
        return as_rates(data, exposure / self.exposure_unit_)

    def _prepare(self, data: TaskData) -> tuple[Setup, Sampler]:
        setup, sampler = super()._prepare(data)
        if self.exposure is None:
            return setup, sampler
        if not isinstance(setup.loss, Poisson):
            raise ValueError("exposure is for counts: set loss='poisson'.")
        return replace(setup, offset=-np.log(self.exposure_unit_)), sampler

    def _as_fitted(self, data: TaskData, X: Any) -> TaskData:
        return data if self.exposure is None else as_rates(data, read_exposure(InputRows.read(X).table, self.exposure))


class MultiTaskClassifier(RegularizedEstimator, TaskClassifier):
    """As `MultiTaskRegressor`, for classes. With a loss for regression it fits ±1 labels, and has no probabilities."""

    class_weight: Any

    def __init__(
        self,
        regularizer: str | Regularizer = "mean",
        *,
        alpha: Any = "cv",
        loss: str | Loss = "logistic",
        solver: str | Solver = "auto",
        task: Any = None,
        columns: Columns | None = None,
        class_weight: Any = None,
        fit_intercept: bool = True,
        intercept_pooling: Any = "cv",
        standardize: bool | str = True,
        task_weight: str = "rows",
        unpenalized: Any = None,
        penalty_weights: Any = None,
        positive: bool = False,
        unknown_task: str = "error",
        cv: Any = 5,
        tol: float = 1e-6,
        max_iter: int = 2000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        _store(**locals())

    def _has_probabilities(self) -> bool:
        return (getattr(self, "loss_", None) or registry.resolve("loss", self.loss)).for_classes

    def _probability(self, z: Array) -> Array:
        return self.loss_.response(z)

    def _binary(self, data: TaskData) -> TaskData:
        if len(self.classes_) > 2:
            raise ValueError("With more than two classes there is a problem for each; give one class against the rest.")
        return weigh_classes(data, self.classes_, self.class_weight)

    def _as_fitted(self, data: TaskData, X: Any) -> TaskData:
        return weigh_classes(data, self.classes_, self.class_weight)


def _store(self: RegularizedEstimator, **parameters: Any) -> None:
    for name, value in parameters.items():
        setattr(self, name, value)
