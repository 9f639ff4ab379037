"""What the regularized regressor and classifier share: tuning, fitting, paths and new tasks."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import check_is_fitted

from mtltoolbox import registry
from mtltoolbox.data.arrays import Array
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.errors import NotApplicable
from mtltoolbox.estimators.adaptation import TaskPrior, prior_notes
from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.estimators.classifier import against_rest
from mtltoolbox.estimators.large import read_source
from mtltoolbox.estimators.linear import LinearPredictor
from mtltoolbox.estimators.new_tasks import read_new_tasks, with_tasks
from mtltoolbox.estimators.settings import read_alphas, read_plan, read_setup
from mtltoolbox.problem import Problem, State
from mtltoolbox.regularizers import Fitted, Structure
from mtltoolbox.solvers.driver import warn_unconverged
from mtltoolbox.tuning.folds import make_folds
from mtltoolbox.tuning.paths import Path, default_alphas, fit_path
from mtltoolbox.tuning.sampling import Samples
from mtltoolbox.tuning.search import POOLING, Choice, Plan, choose
from mtltoolbox.tuning.training import Setup, Training

#: Gives the samples of a fit, once told whether folds are needed.
Sampler = Callable[[bool], Samples]


class RegularizedEstimator(LinearPredictor, TaskEstimator):
    loss: Any
    task_weight: str
    cv: Any
    warm_start: bool
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit a long table (X holds the `task` column), a wide Y, or a list or dict with an entry a task.

        NaN in y is unobserved. Rows that share a label in `groups` stay together in any inner split.
        X may also be `Summaries`, alone, or a Dask DataFrame, with Dask Series for the other arguments.
        """
        source = read_source(self, X, y=y, sample_weight=sample_weight, groups=groups)
        if source is None:
            return super().fit(X, y, sample_weight, groups)
        with self._all_or_nothing():
            self.__dict__.pop("estimators_", None)  # of an earlier fit to many classes
            self._adopt(source.schema)
            self._fit_samples(source.setup, source.sampler)
        return self

    def path(self, X: Any, y: Any, alphas: Any = None, *, sample_weight: Any = None, groups: Any = None) -> Path:
        """Warm-started fits along `alphas`, by default 20 from the data. The estimator itself is left as it is.

        Shape parameters and a pooling of intercepts that are left at "cv" are tuned first.
        """
        given = None if alphas is None else read_alphas(alphas, "alphas")
        model = clone(self)
        training, problem = model._pose(model._read(X, y, sample_weight, groups), tune_alpha=False)
        path = fit_path(training, problem, default_alphas(problem) if given is None else given)
        for alpha, solution in zip(path.alphas, path.solutions, strict=True):
            if not solution.converged:
                warn_unconverged(solution, f"The path's fit at alpha = {alpha:.3g}")
                break
        return replace(path, unmeasured=model.schema_.unmeasured)

    def pose(
        self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None, tune_alpha: bool = True
    ) -> tuple[Training, Problem]:
        """The scaled problem that `fit` would solve, after tuning, for those who study solvers."""
        model = clone(self)
        return model._pose(model._read(X, y, sample_weight, groups), tune_alpha)

    def _pose(self, data: TaskData, tune_alpha: bool) -> tuple[Training, Problem]:
        setup, sampler = self._prepare(self._binary(data))
        plan = read_plan(self, setup)
        if not tune_alpha and not plan.tuned:
            plan = replace(plan, alphas=np.ones(1))
        training, choice = self._tune(plan, setup, sampler)
        return training, training.problem(*plan.candidate(choice.values)).at(choice.alpha)

    def frozen(self) -> Self:
        """An unfitted copy with everything that this fit tuned held at its choice."""
        check_is_fitted(self, "alpha_")
        chosen = {name: getattr(self, f"{name}_") for name in ("regularizer", "alpha", "intercept_pooling")}
        return clone(self).set_params(**chosen)

    def adapt(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add new tasks from a few rows each, without the old data and without changing the old tasks.

        A new task gets its most probable model under a Gaussian prior with the fitted tasks' mean and covariance,
        which keep to the support, subspace or facets that were learnt. Adapting it again replaces it.
        """
        check_is_fitted(self, "coef_")
        data, unmeasured = read_new_tasks(self.schema_, X, y, sample_weight)
        members, tasks = getattr(self, "estimators_", [self]), data.labels.tasks
        for known in self.tasks_[: len(members[0].prior_["targets"])].intersection(tasks).tolist():
            raise ValueError(f"The task {known!r} was fitted already. adapt adds new tasks; give it a new label.")
        kept = np.flatnonzero(~self.tasks_.isin(tasks))
        data = self._as_fitted(data, X)
        for code, member in enumerate(members):
            member._append(data if member is self else against_rest(data, code), kept, unmeasured)
        if members[0] is not self:
            self._adopt(with_tasks(self.schema_, kept, tasks, unmeasured))
            self.coef_ = np.array([member.coef_ for member in members])
            self.intercept_ = np.array([member.intercept_ for member in members])
        return self

    def _append(self, data: TaskData, kept: Array, unmeasured: Array) -> None:
        if not self.loss_.is_uniform:
            raise NotApplicable("adapt needs one loss for all tasks, or it cannot know the new task's.")
        n_fitted = len(self.prior_["targets"])
        coef, intercept = TaskPrior.learn(self.coef_[:n_fitted], self.intercept_[:n_fitted], self.prior_).fit(
            data, self.loss_
        )
        self.coef_, self.intercept_ = np.vstack([self.coef_[kept], coef]), np.append(self.intercept_[kept], intercept)
        self._adopt(with_tasks(self.schema_, kept, data.labels.tasks, unmeasured))

    def _fit(self, data: TaskData) -> None:
        self._fit_samples(*self._prepare(data))

    def _fit_samples(self, setup: Setup, sampler: Sampler) -> None:
        plan = read_plan(self, setup)
        training, choice = self._tune(plan, setup, sampler)
        regularizer, pooling = plan.candidate(choice.values)
        problem = training.problem(regularizer, pooling).at(choice.alpha)
        state, self.solution_ = training.solve(problem, self._warm_state(problem))
        if not self.solution_.converged:
            warn_unconverged(self.solution_)
        elif choice.unconverged:
            warn_unconverged(choice.unconverged[0], "A cross-validation fit at the chosen alpha")
        self.loss_, self.regularizer_, self.alpha_ = setup.loss, regularizer, choice.alpha
        self.intercept_pooling_, self.cv_results_ = training.pseudo_rows(regularizer, pooling), choice.results
        chosen = choice.values | {POOLING: self.intercept_pooling_}
        self.best_params_ = {"alpha": self.alpha_} | {name: chosen[name] for name in plan.tuned}
        self.prior_ = prior_notes(training, problem, state, choice.loss)
        self._report(training, problem, state)

    def _report(self, training: Training, problem: Problem, state: State) -> None:
        coef, self.intercept_ = training.model(problem, state)
        self.coef_, self.n_iter_ = np.ascontiguousarray(coef), self.solution_.n_iter
        self.population_coef_, self.population_intercept_ = coef.mean(axis=0), float(self.intercept_.mean())
        self.feature_scale_, self.target_scale_ = training.spreads
        parts = problem.layout.summands(state.V) if problem.is_convex else [state.V]
        if len(parts) > 1:  # the last part of a split is each task's own, which a new task does not have
            own = np.zeros(coef.shape[1])
            own[training.penalized] = training.context.scaling.to_user(parts[-1]).mean(axis=1)
            self.population_coef_ = self.population_coef_ - own
            self.population_intercept_ += float(own @ self.prior_["centre"])
        fitted = Fitted(training.context, problem.coef(state), parts, state.learned)
        self.structure_ = Structure(self.regularizer_.describe(fitted))
        self._state = State(state.V, memory=state.memory) if self.warm_start and problem.is_convex else None

    def _warm_state(self, problem: Problem) -> State | None:
        """The last fit's state, if it suits this problem better than zero. A non-convex fit always starts afresh."""
        state = getattr(self, "_state", None)
        if state is None or not self.warm_start or not problem.is_convex or state.V.shape != problem.zero().V.shape:
            return None
        return min(problem.zero(), state, key=problem.objective)

    def _prepare(self, data: TaskData) -> tuple[Setup, Sampler]:
        # Class weights lay a wide Y out as a row for each cell.
        is_by_cell = data.task is not None and hasattr(self, "schema_") and self.schema_.layout == "wide"
        if is_by_cell and not isinstance(self.cv, Integral):
            raise ValueError("With class_weight and a wide Y, cv must be a number of folds.")
        setup = read_setup(self, data.labels, data.task is None or is_by_cell)
        data = replace(data, y=setup.loss.signed(data.y, np.arange(data.n_tasks) if data.task is None else data.task))

        def sampler(with_folds: bool) -> Samples:
            splits = (
                make_folds(data, self.cv, classes=is_classifier(self), random_state=setup.seed) if with_folds else []
            )
            return Samples.of(data, splits, setup)

        return setup, sampler

    def _tune(self, plan: Plan, setup: Setup, sampler: Sampler) -> tuple[Training, Choice]:
        samples = sampler(plan.has_choices)
        if self.task_weight == "equal":
            samples = samples.with_equal_tasks()
        training = Training(samples.whole, setup)
        return training, choose(plan, training, samples, self.n_jobs)

    def _binary(self, data: TaskData) -> TaskData:
        """The data as `_fit` would get them, where that is one problem."""
        return data

    def _as_fitted(self, data: TaskData, X: Any) -> TaskData:
        """New tasks' rows, with exposure or class weights applied."""
        return data

    def __getstate__(self) -> dict[str, Any]:
        """An unfitted estimator is often on its way to a worker, which needs what this process has registered."""
        state = super().__getstate__()
        return state if hasattr(self, "schema_") else state | {"_registered": registry.Registered.snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if registered := state.pop("_registered", None):
            registered.restore()
        super().__setstate__(state)
