"""From a training sample to the problems that are solved on it: scaling, pooled intercepts and the pilot fit."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.maps import embed
from mtltoolbox.data.moments import Sample
from mtltoolbox.data.scaling import Scaling
from mtltoolbox.data.tasks import Labels
from mtltoolbox.errors import NotApplicable
from mtltoolbox.losses import Loss
from mtltoolbox.problem import Problem, State
from mtltoolbox.problem.fit import DataFit
from mtltoolbox.problem.samples import data_fit, total_loss
from mtltoolbox.problem.unpenalized import Profiled
from mtltoolbox.regularizers import Context, Regularizer, Ridge, Shared
from mtltoolbox.regularizers.base import bind
from mtltoolbox.solvers import Solution, solve
from mtltoolbox.solvers.base import Chooser
from mtltoolbox.tuning.control import Control


@dataclass(frozen=True)
class VarianceRatio:
    """As many pseudo-rows as this share of the within-task over the between-task variance of y, in each sample."""

    share: float = 1.0


Pooling = float | VarianceRatio
#: Pseudo-rows for a task whose intercept would otherwise be infinite or undefined.
_LEAST_POOLING = 0.1
#: Unpenalized coefficients for half the rows separate any classes (Cover 1965), and then there is no optimum. With
#: more features than this, following the fit towards infinity would take minutes.
_MOST_FREE = 200


@dataclass(frozen=True)
class Setup:
    """What stays the same for every fold and every candidate of one fit."""

    labels: Labels
    loss: Loss
    choose: Chooser
    control: Control = field(default_factory=Control)
    #: Whether the targets are different quantities: each is scaled by itself, and intercepts are not pooled.
    is_wide: bool = False
    fit_intercept: bool = True
    standardize: bool | str = True
    #: Added to the reported intercepts.
    offset: float = 0.0
    tol: float = 1e-6
    max_iter: int = 2000
    seed: int = 0


class Training:
    """One training sample. All that it learns, it learns from that sample alone."""

    def __init__(self, sample: Sample, setup: Setup) -> None:
        self.setup = setup
        self.scaling = _learn_scaling(sample, setup)
        self.sample = sample.scaled(self.scaling)
        self.task_size = float(sample.targets.weight.mean())
        #: The features that are rows of W; the regularizer sees no others.
        self.penalized = kept = setup.control.penalized(sample.shape[0])
        visible = self.scaling.of_features(kept)
        self.context = Context(
            setup.control.visible(setup.labels), visible, self._fit_pilot, self.task_size, setup.seed
        )
        self._fits: dict[tuple[float, bool], DataFit] = {}

    @property
    def spreads(self) -> tuple[Array, Array]:
        """What standardising divides each feature, and each task's target, by."""
        return self.scaling.features / self.setup.control.weights, self.scaling.targets

    def pseudo_rows(self, regularizer: Regularizer, pooling: Pooling) -> float:
        """κ, the number of pseudo-rows that each task gets."""
        if not can_pool(regularizer, self.setup):
            return 0.0
        return pooling.share * self.sample.targets.variance_ratio() if isinstance(pooling, VarianceRatio) else pooling

    def problem(self, regularizer: Regularizer, pooling: Pooling) -> Problem:
        bound = self.setup.control.constrain(bind(regularizer, self.context), regularizer.name)
        fit = self._data_fit(self.pseudo_rows(regularizer, pooling), regularizer.intercepts == "equal")
        problem = Problem(fit, bound, self.context, self.setup.tol)
        if problem.is_convex and not fit.is_quadratic and fit.shape[0] > _MOST_FREE:
            n_free, n_rows = fit.shape[0] * problem.penalty.null_space.shape[1], self.task_size * fit.shape[1]
            if 2 * n_free > n_rows:
                raise NotApplicable(
                    f"{regularizer.name} leaves {n_free:,} coefficients unpenalized, which is too many for the "
                    f"{self.setup.loss.name} loss on {n_rows:,.0f} rows. Take a method that penalizes them all."
                )
        return problem

    def solve(self, problem: Problem, start: State | None = None) -> tuple[State, Solution]:
        return solve(problem, self.setup.choose(problem), start, self.setup.max_iter)

    def scaled_model(self, problem: Problem, state: State) -> tuple[Array, Array]:
        """W and the intercepts of the scaled problem."""
        point, W, n_tasks = problem.point(state), problem.coef(state), self.context.n_tasks
        if len(point.unpenalized):
            W = embed(W, self.penalized, self.sample.shape[0])
            W[self.setup.control.unpenalized] = point.unpenalized * (len(point.intercepts) / n_tasks) ** 0.5
        return W, np.broadcast_to(point.intercepts, n_tasks)

    def model(self, problem: Problem, state: State) -> tuple[Array, Array]:
        """The coefficients (T × d) and the intercepts, in the user's units."""
        W, intercepts = self.in_user_units(*self.scaled_model(problem, state))
        return W.T, intercepts

    def in_user_units(self, W: Array, intercepts: Array, features: Array | slice = slice(None)) -> tuple[Array, Array]:
        """For the rows of W that belong to `features`, where the other rows are zero."""
        scaling = self.scaling.of_features(features)
        return scaling.to_user(W), scaling.intercepts_to_user(W, intercepts) + self.setup.offset

    def loss_on(self, scaled_sample: Sample, problem: Problem, state: State) -> float:
        return total_loss(scaled_sample, self.setup.loss, *self.scaled_model(problem, state))

    def _data_fit(self, pseudo_rows: float, is_merged: bool) -> DataFit:
        """Cached, so that its factorisations serve every candidate."""
        if (pseudo_rows, is_merged) not in self._fits:
            fit, control = self._whole_fit(pseudo_rows, is_merged), self.setup.control
            if len(control.unpenalized):
                fit = Profiled(fit, control.own, control.shared)
            self._fits[pseudo_rows, is_merged] = fit
            for old in list(self._fits)[:-2]:  # each holds 2·T·d² numbers
                del self._fits[old]
        return self._fits[pseudo_rows, is_merged]

    def _whole_fit(self, pseudo_rows: float, is_merged: bool) -> DataFit:
        sample, loss = self._merged if is_merged else self.sample, self.setup.loss
        if is_merged and not loss.is_uniform:
            raise NotApplicable("Tasks with different losses cannot be fitted as one task.")
        counts = np.maximum(pseudo_rows, _LEAST_POOLING * self._lacks_intercept(sample))
        if not counts.any():
            return data_fit(sample, loss, self.task_size, self.setup.fit_intercept)
        targets, shares = loss.pseudo_rows(np.full(len(counts), self._pooled_level))
        weights = shares * counts[:, None]
        fit = data_fit(sample.with_pseudo_rows(targets, weights), loss, self.task_size, self.setup.fit_intercept)
        if loss.for_classes:
            least = loss.value(targets.ravel(), np.full(targets.size, self._pooled_level))
            fit.baseline = float(weights.ravel() @ least) / self.task_size
        return fit

    def _lacks_intercept(self, sample: Sample) -> Array:
        targets = sample.targets
        return ((targets.weight == 0) | self.setup.loss.lacks_minimum(targets.mean)) & self.setup.fit_intercept

    @cached_property
    def _merged(self) -> Sample:
        """All rows as one task, whose variable is √T·w as for any shared part."""
        n_features, n_tasks = self.sample.shape
        return self.sample.merged().scaled(Scaling(np.zeros(n_features), np.full(n_features, n_tasks**0.5), np.ones(1)))

    @cached_property
    def _pooled_level(self) -> float:
        """The pooled model's predictor at the mean of the features."""
        if self.setup.loss.is_squared:
            return self.sample.targets.pooled_mean
        if not self.setup.loss.is_uniform or self._lacks_intercept(self._merged).any():
            return 0.0
        problem = Problem(self._whole_fit(0.0, True), Shared(Ridge()), self.context, tol=1e-8)
        problem = problem.at(self._pilot_shift(problem.fit) / self.context.n_tasks / 2)
        state, _ = solve(problem, Chooser(self.setup.choose.solvers)(problem), None, 100)
        return float(problem.point(state).intercepts[0] + self._merged.feature_mean @ state.V[:, 0])

    def _pilot_shift(self, fit: DataFit) -> float:
        """The ridge that is right if the features explain about as much variance as they leave."""
        return fit.null.hessian.typical * fit.shape[0] / self.task_size

    def _fit_pilot(self) -> Array:
        fit = self._data_fit(0.0, False)
        hessian, pull, shift = fit.null.hessian, -fit.null.gradient, self._pilot_shift(fit) / 3
        pooled = hessian.tied().solve_once(pull.mean(axis=1, keepdims=True), shift / fit.shape[1]) * np.ones(
            fit.shape[1]
        )
        return pooled + hessian.solve_once(pull - hessian.apply(pooled), shift)


def can_pool(regularizer: Regularizer, setup: Setup) -> bool:
    return (
        setup.fit_intercept
        and setup.loss.pools_intercepts
        and not setup.is_wide
        and regularizer.intercepts == "pooled"
        and len(setup.labels.tasks) > 1
    )


def _learn_scaling(sample: Sample, setup: Setup) -> Scaling:
    n_features, n_tasks = sample.shape
    centre = sample.origin if setup.fit_intercept else np.zeros(n_features)
    features, targets = np.ones(n_features), np.ones(n_tasks)
    if setup.standardize:
        ranges = sample.ranges
        assert ranges is not None
        features = ranges.spread(sample.feature_variance)
        centre = np.where((ranges.low == ranges.high) & (centre != 0), ranges.low, centre)
    if setup.standardize is True:
        targets = np.where(setup.loss.scaled_tasks(n_tasks), sample.targets.spread(by_task=setup.is_wide), 1.0)
    return Scaling(centre, features * setup.control.weights, targets)
