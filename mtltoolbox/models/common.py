"""What the models share: their rows in standard units, and the choice between regressor and classifier."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import OptimizeResult, minimize
from sklearn.exceptions import ConvergenceWarning

from mtltoolbox import registry
from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.inputs import Encoded
from mtltoolbox.data.rows import Rows
from mtltoolbox.data.scaling import TargetMoments
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.errors import NotApplicable
from mtltoolbox.estimators.regressor import TaskRegressor
from mtltoolbox.losses import Loss
from mtltoolbox.tuning.training import Setup, Training

#: The most cells of a sparse X that are made dense (400 MB).
MOST_DENSE_CELLS = 50_000_000
#: What a `LinearPredictor` predicts from.
LINEAR_PARTS = ("coef_", "intercept_", "population_coef_", "population_intercept_")


class IntervalRegressor(TaskRegressor):
    """A regressor that knows how far off it may be. A subclass gives `_variance`, in the form of `_decision`."""

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predictions in the layout of X; with `return_std`, also the standard deviation of a new y, noise included."""
        new: Encoded = self._encode(X)
        mean = new.rows.restore(self._predict(new))
        return (mean, new.rows.restore(np.sqrt(self._variance(new.X, new.task)))) if return_std else mean

    def _variance(self, X: Matrix, task: Array | None) -> Array:
        raise NotImplementedError


def is_for_classes(loss: str | Loss) -> bool:
    return registry.resolve("loss", loss).for_classes


def checked_loss(model: Any, classify: bool, row_by_row: bool = True) -> Loss:
    loss = registry.resolve("loss", model.loss)
    if loss.for_classes != classify:
        kind = "classifier" if classify else "regressor"
        raise NotApplicable(f"This {kind} cannot take the {loss.name} loss.")
    if not loss.is_uniform:
        raise NotApplicable("This model takes one loss for all tasks.")
    if row_by_row and not loss.is_row_by_row:
        raise NotApplicable(f"This model needs a loss of single rows, and the {loss.name} loss ties a task's together.")
    return loss


def standardized(data: TaskData, loss: Loss, name: str) -> Training:
    """The observed rows, dense and sorted by task, in the units that the regularized estimators use."""
    rows = counted_rows(data, name)
    return Training(rows, Setup(data.labels, loss.bind(rows), registry.chooser(), is_wide=data.task is None))


def counted_rows(data: TaskData, name: str) -> Rows:
    return Rows.of(counted(densified(data, name)))


def counted(data: TaskData) -> TaskData:
    """Whole weights count rows. Others only say how precise a row is beside the rest, so their mean becomes one."""
    weights = data.weights
    return (
        data if (weights == np.round(weights)).all() else replace(data, weights=weights / weights[weights > 0].mean())
    )


def target_origins(targets: TargetMoments, data: TaskData) -> Array:
    """Where y is measured from: one mean for a long table, and one a column for a wide Y, whose columns are unlike."""
    return targets.mean if data.task is None else np.full(data.n_tasks, targets.pooled_mean)


def of_tasks(values: Array, task: Array) -> Array:
    """Each row's value by its task; the mean for an unknown task, whose code is −1."""
    return np.append(values, values.mean())[task]


def densified(data: TaskData, name: str) -> TaskData:
    if sparse.issparse(data.X) and data.n_rows * data.n_features > MOST_DENSE_CELLS:
        raise NotApplicable(
            f"{name} needs X dense, and {data.n_rows:,} × {data.n_features:,} is more than {MOST_DENSE_CELLS:,} cells."
        )
    return replace(data, X=dense(data.X))


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def with_ones(X: Array) -> Array:
    return np.column_stack([X, np.ones(len(X))])


def each_task(function: Callable[[Array, Array], Array], X: Matrix, task: Array | None, n_tasks: int) -> Array:
    """A function of rows and their tasks; for a wide Y, a column for each task."""
    X = dense(X)
    if task is not None:
        return function(X, task)
    return np.column_stack([function(X, np.full(len(X), code)) for code in range(n_tasks)])


def descend(
    objective: Callable[[Array], tuple[float, Array]], start: Array, bounds: Any, tol: float, steps: int | None = None
) -> OptimizeResult:
    """L-BFGS-B on a function that returns its gradient too, until a step gains less than `tol`, or for `steps`."""
    options = {"maxiter": steps or 5000, "maxcor": 20, "ftol": tol, "gtol": 1e-6}
    result = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    if result.status == 1 and steps is None:  # status 2 is a line search that has reached rounding error
        warn_unsettled()
    return result


def warn_unsettled() -> None:
    warnings.warn("The search for the best marginal likelihood ran out of steps.", ConvergenceWarning, stacklevel=3)
