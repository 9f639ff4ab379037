"""The linear mixed model as a multi-task estimator."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mtltoolbox import registry
from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.inputs import Columns
from mtltoolbox.data.moments import Moments
from mtltoolbox.data.rows import Rows
from mtltoolbox.data.scaling import Scaling
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.errors import NotApplicable, suggest
from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.estimators.classifier import TaskClassifier
from mtltoolbox.estimators.linear import LinearPredictor
from mtltoolbox.losses import Logistic, Loss, Squared
from mtltoolbox.models.common import (
    IntervalRegressor,
    each_task,
    of_tasks,
    standardized,
    target_origins,
    warn_unsettled,
    with_ones,
)
from mtltoolbox.models.mixed import Evidence, Posterior, fit_diagonal, fit_full
from mtltoolbox.regularizers import Structure

SEARCHES = {"diagonal": fit_diagonal, "full": fit_full}
MOST_FEATURES = {"diagonal": 500, "full": 100}
#: The most numbers in all tasks' Gram matrices; a step holds several such stacks.
MOST_GRAM_CELLS = 30_000_000
#: With fewer rows than this for each coefficient, the mean slopes are shrunk too.
_AMPLE_ROWS = 10
_MOST_NEWTON_STEPS = 200


def gaussian_prior(
    covariance: str = "diagonal",
    *,
    loss: str | Loss = "squared",
    task: Any = None,
    columns: Columns | None = None,
    unknown_task: str = "error",
    random_state: Any = 0,
) -> TaskEstimator:
    """(w_t, b_t) ~ N(μ, C), with μ, C and the noise by marginal likelihood

    Tasks scatter around a common mean, some coefficients more than others: a linear mixed model with random slopes.
    C is "diagonal" or "full". Nothing is tuned and nothing is random.

    Source: Yu, Tresp & Schwaighofer 2005; for classes, Laplace's approximation as in Breslow & Clayton 1993.
    """
    resolved = registry.resolve("loss", loss)
    if not (resolved.is_squared or isinstance(resolved, Logistic)):
        raise NotApplicable(f"gaussian_prior takes the squared or the logistic loss, not {resolved.name}.")
    model = GaussianPriorClassifier if resolved.for_classes else GaussianPriorRegressor
    return model(covariance, task=task, columns=columns, unknown_task=unknown_task)


class _GaussianPrior(LinearPredictor, TaskEstimator):
    def __init__(
        self,
        covariance: str = "diagonal",
        *,
        task: Any = None,
        columns: Columns | None = None,
        unknown_task: str = "error",
    ) -> None:
        self.covariance = covariance
        self.task = task
        self.columns = columns
        self.unknown_task = unknown_task

    def _checked_search(self, data: TaskData) -> Callable[..., tuple[Posterior, int]]:
        if self.covariance not in SEARCHES:
            raise ValueError(f"There is no covariance {self.covariance!r}. {suggest(self.covariance, SEARCHES)}")
        most = min(MOST_FEATURES[self.covariance], int((MOST_GRAM_CELLS / data.n_tasks) ** 0.5) - 1)
        if data.n_features > most:
            raise NotApplicable(
                f"With {data.n_tasks:,} tasks and a {self.covariance} covariance, gaussian_prior takes at most "
                f"{most} features, not {data.n_features:,}. The regularizer 'mean' is its nearest relative."
            )
        return SEARCHES[self.covariance]

    def _report(self, posterior: Posterior, origin: Array, scaling: Scaling, data: TaskData) -> None:
        """The prior is reported in the units of the average task, which matters only for a wide Y."""
        to_user = np.diag(np.append(1 / scaling.features, 1))
        to_user[-1, :-1] = -scaling.centre / scaling.features
        shift, unit = origin[:, None] * np.eye(len(to_user))[-1], float(scaling.targets.mean())
        coef = (posterior.coef + shift) @ to_user.T * scaling.targets[:, None]
        mean, root = to_user @ (posterior.mean + shift.mean(axis=0)) * unit, to_user @ posterior.root * unit
        self.coef_, self.intercept_ = np.ascontiguousarray(coef[:, :-1]), coef[:, -1].copy()
        self.population_coef_, self.population_intercept_ = mean[:-1], float(mean[-1])
        self.feature_scale_, self.target_scale_ = scaling.features, scaling.targets
        names = pd.Index([*data.labels.features, "(intercept)"])
        findings = {
            "mean": pd.Series(mean[:-1], index=names[:-1]),
            "covariance": pd.DataFrame(posterior.noise * root @ root.T, index=names, columns=names),
        }
        noise = {} if posterior.evidence.knows_noise else {"noise": unit * float(np.sqrt(posterior.noise))}
        self.structure_ = Structure(findings | noise)


class GaussianPriorRegressor(_GaussianPrior, IntervalRegressor):
    """The regressor behind `get_model("gaussian_prior")`."""

    def _fit(self, data: TaskData) -> None:
        search = self._checked_search(data)
        training = standardized(data, Squared(), "gaussian_prior")
        assert isinstance(training.sample, Rows)
        moments, scaling = Moments.of(training.sample, ranges=False), training.scaling
        origin = target_origins(moments.targets, data)
        is_scarce = moments.targets.weight.sum() < _AMPLE_ROWS * (data.n_features + 1)
        posterior, self.n_iter_ = search(Evidence.of(moments, origin, knows_noise=False, shrinks_mean=is_scarce))
        self._report(posterior, origin, scaling, data)
        self.centre_ = scaling.centre
        # The last entry is for an unknown task.
        self.design_of_task_ = np.append(posterior.evidence.kind, -1)
        self.scaled_covariances_, self.scaled_noise_ = posterior.covariances(), float(posterior.noise)

    def _variance(self, X: Matrix, task: Array | None) -> Array:
        return each_task(self._row_variance, X, task, len(self.coef_))

    def _row_variance(self, X: Array, task: Array) -> Array:
        rows, designs = with_ones((X - self.centre_) / self.feature_scale_), self.design_of_task_[task]
        by_feature = (
            column * np.einsum("ij,ij->i", self.scaled_covariances_[designs, feature], rows)
            for feature, column in enumerate(rows.T)
        )
        return (self.scaled_noise_ + np.maximum(sum(by_feature), 0)) * of_tasks(self.target_scale_, task) ** 2


class GaussianPriorClassifier(_GaussianPrior, TaskClassifier):
    """The classifier behind `get_model("gaussian_prior", loss="logistic")`.

    Each Newton step's weighted least-squares problem is fitted as a mixed model, until the scores settle.
    """

    def _fit(self, data: TaskData) -> None:
        search, loss = self._checked_search(data), Logistic()
        training = standardized(data, loss, "gaussian_prior")
        rows = training.sample
        assert isinstance(rows, Rows)
        design, scores, posterior = rows.design, np.zeros(len(rows.y)), None
        damping, last_step = 1.0, np.zeros(len(rows.y))
        for self.n_iter_ in range(1, _MOST_NEWTON_STEPS + 1):
            slope, curvature = loss.derivatives(rows.y, scores)
            curvature = np.maximum(curvature, 1e-2 * np.abs(slope) + 1e-12)  # a badly wrong row must not fling the fit
            working = Moments.of(Rows(design, scores - slope / curvature, rows.weights * curvature), ranges=False)
            posterior, _ = search(Evidence.of(working, 0.0, knows_noise=True, shrinks_mean=True), posterior)
            coef = posterior.coef
            step = design.predict(coef[:, :-1].T) + design.to_rows(coef[:, -1]) - scores
            if np.average(step**2, weights=rows.weights * curvature) < 1e-8:
                break
            overshot = np.vdot(rows.weights * step, last_step) < -0.5 * np.vdot(rows.weights * last_step, last_step)
            damping = damping / 2 if overshot else min(1.0, 1.2 * damping)
            scores, last_step = scores + damping * step, step
        else:
            warn_unsettled()
        assert posterior is not None
        self._report(posterior, np.zeros(data.n_tasks), training.scaling, data)
