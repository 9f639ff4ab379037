"""What a loss makes of each form of sample."""

from functools import singledispatch
from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array, inner
from mtltoolbox.data.batched import multiply_by_task
from mtltoolbox.data.moments import Moments
from mtltoolbox.losses import Loss
from mtltoolbox.problem.fit import DataFit
from mtltoolbox.problem.least_squares import LeastSquares
from mtltoolbox.problem.row_fit import RowFit, SquaredRowFit


@singledispatch
def data_fit(sample: Any, loss: Loss, task_size: float, fit_intercept: bool) -> DataFit:
    """The weighted loss over `task_size`, as a function of W."""
    fit = RowFit(sample, loss, task_size, fit_intercept)
    return SquaredRowFit(fit) if loss.is_squared else fit


@data_fit.register
def _(sample: Moments, loss: Loss, task_size: float, fit_intercept: bool) -> DataFit:
    return LeastSquares.of(sample, task_size, fit_intercept)


@singledispatch
def total_loss(sample: Any, loss: Loss, W: Array, intercepts: Array) -> float:
    """The weighted sum of a given model's losses."""
    predictor = sample.design.predict(W) + sample.design.to_rows(intercepts)
    return inner(sample.weights, loss.bind(sample).value(sample.y, predictor))


@total_loss.register
def _(sample: Moments, loss: Loss, W: Array, intercepts: Array) -> float:
    targets = sample.targets
    bias = targets.mean - np.sum(sample.mean_x.T * W, axis=0) - intercepts
    spread = targets.scatter.sum() + inner(W, multiply_by_task(sample.xx, W) - 2 * sample.xy.T)
    return float(max(spread, 0) + targets.weight @ bias**2) / 2
