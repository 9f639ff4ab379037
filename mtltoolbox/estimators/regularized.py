"""The estimators that fit any loss with any regularizer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import check_random_state

from mtltoolbox import registry
from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs import Columns
from mtltoolbox.data.tasks import Labels, TaskData
from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.estimators.classifier import TaskClassifier, weigh_classes
from mtltoolbox.estimators.linear import LinearPredictor
from mtltoolbox.estimators.regressor import TaskRegressor
from mtltoolbox.estimators.settings import check_settings, read_alphas, read_pooling
from mtltoolbox.losses import Loss
from mtltoolbox.problem import Problem, State
from mtltoolbox.regularizers import Fitted, Regularizer, Structure
from mtltoolbox.solvers import Solver
from mtltoolbox.solvers.driver import warn_unconverged
from mtltoolbox.tuning.folds import make_folds
from mtltoolbox.tuning.paths import Path, default_alphas, fit_path
from mtltoolbox.tuning.sampling import Samples
from mtltoolbox.tuning.search import POOLING, Choice, Plan, choose
from mtltoolbox.tuning.shapes import Choices, search_space
from mtltoolbox.tuning.training import Setup, Training, can_pool


class RegularizedEstimator(LinearPredictor, TaskEstimator):
    def __init__(
        self,
        regularizer: str | Regularizer = "mean",
        *,
        alpha: Any = "cv",
        loss: str | Loss = "squared",
        solver: str | Solver = "auto",
        task: Any = None,
        columns: Columns | None = None,
        fit_intercept: bool = True,
        intercept_pooling: Any = "cv",
        standardize: bool | str = True,
        task_weight: str = "rows",
        unknown_task: str = "error",
        cv: Any = 5,
        tol: float = 1e-6,
        max_iter: int = 2000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.regularizer = regularizer
        self.alpha = alpha
        self.loss = loss
        self.solver = solver
        self.task = task
        self.columns = columns
        self.fit_intercept = fit_intercept
        self.intercept_pooling = intercept_pooling
        self.standardize = standardize
        self.task_weight = task_weight
        self.unknown_task = unknown_task
        self.cv = cv
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state

    def path(self, X: Any, y: Any, alphas: Any = None, *, sample_weight: Any = None, groups: Any = None) -> Path:
        """Warm-started fits along `alphas`, by default 20 from the data. The estimator itself is left as it is.

        Shape parameters and a pooling of intercepts that are left at "cv" are tuned first.
        """
        given = None if alphas is None else read_alphas(alphas, "alphas")
        training, problem = self.pose(X, y, sample_weight=sample_weight, groups=groups, tune_alpha=False)
        path = fit_path(training, problem, default_alphas(problem) if given is None else given)
        for alpha, solution in zip(path.alphas, path.solutions, strict=True):
            if not solution.converged:
                warn_unconverged(solution, f"The path's fit at alpha = {alpha:.3g}")
                break
        return path

    def pose(
        self, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None, tune_alpha: bool = True
    ) -> tuple[Training, Problem]:
        """The scaled problem that `fit` would solve, after tuning, for those who study solvers."""
        model = clone(self)
        data = model._binary(model._read(X, y, sample_weight, groups))
        setup = model._setup(data.labels, data.task is None)
        plan = model._plan(setup)
        if not tune_alpha and not plan.tuned:
            plan = Plan(plan.regularizer, plan.space, np.ones(1))
        training, choice = model._tune(plan, setup, model._sampler(data, setup))
        return training, training.problem(*plan.candidate(choice.values)).at(choice.alpha)

    def _fit(self, data: TaskData) -> None:
        setup = self._setup(data.labels, data.task is None)
        self._fit_samples(setup, self._sampler(data, setup))

    def _fit_samples(self, setup: Setup, sampler: Callable[[bool], Samples]) -> None:
        """Tune and fit. `sampler` is told whether folds are needed."""
        plan = self._plan(setup)
        training, choice = self._tune(plan, setup, sampler)
        regularizer, pooling = plan.candidate(choice.values)
        problem = training.problem(regularizer, pooling).at(choice.alpha)
        state, self.solution_ = training.solve(problem, self._warm_state(problem))
        if not self.solution_.converged:
            warn_unconverged(self.solution_)
        elif choice.unconverged:
            warn_unconverged(choice.unconverged[0], "A cross-validation fit at the chosen alpha")
        self.loss_, self.regularizer_, self.alpha_, self.n_iter_ = (
            setup.loss,
            regularizer,
            choice.alpha,
            self.solution_.n_iter,
        )
        self.intercept_pooling_, self.cv_results_ = training.pseudo_rows(regularizer, pooling), choice.results
        chosen = choice.values | {POOLING: self.intercept_pooling_}
        self.best_params_ = {"alpha": self.alpha_} | {name: chosen[name] for name in plan.tuned}
        self._report(training, problem, state)

    def _report(self, training: Training, problem: Problem, state: State) -> None:
        coef, self.intercept_ = training.model(problem, state)
        self.coef_ = np.ascontiguousarray(coef)
        self.population_coef_, self.population_intercept_ = (
            self.coef_.mean(axis=0),
            float(self.intercept_.mean()),
        )
        parts = problem.layout.summands(state.V) if problem.is_convex else [state.V]
        fitted = Fitted(training.context, problem.coef(state), parts, state.learned)
        self.structure_ = Structure(self.regularizer_.describe(fitted))
        self._state = State(state.V, memory=state.memory) if self.warm_start and problem.is_convex else None

    def _warm_state(self, problem: Problem) -> State | None:
        """The last fit's state, if it suits this problem better than zero. A non-convex fit always starts afresh."""
        state = getattr(self, "_state", None)
        if state is None or not self.warm_start or not problem.is_convex or state.V.shape != problem.zero().V.shape:
            return None
        return min(problem.zero(), state, key=problem.objective)

    def _setup(self, labels: Labels, is_wide: bool) -> Setup:
        check_settings(self)
        loss = registry.resolve("loss", self.loss)
        if loss.for_classes and not is_classifier(self):
            raise ValueError(f"The {loss.name} loss is for classes: use MultiTaskClassifier.")
        return Setup(
            labels,
            loss,
            registry.chooser(self.solver),
            is_wide=is_wide,
            fit_intercept=bool(self.fit_intercept),
            standardize="features" if self.standardize and is_classifier(self) else self.standardize,
            tol=float(self.tol),
            max_iter=int(self.max_iter),
            seed=self.random_state
            if isinstance(self.random_state, int)
            else check_random_state(self.random_state).randint(2**31),
        )

    def _plan(self, setup: Setup) -> Plan:
        regularizer = registry.resolve("regularizer", self.regularizer)
        pooling = read_pooling(self.intercept_pooling)
        space = {POOLING: pooling if can_pool(regularizer, setup) else Choices([0.0], is_exhaustive=True)}
        space |= search_space(regularizer, len(setup.labels.features), len(setup.labels.tasks))
        return Plan(
            regularizer,
            space,
            read_alphas(self.alpha),
            isinstance(self.alpha, str) and self.alpha == "cv-1se",
        )

    def _sampler(self, data: TaskData, setup: Setup) -> Callable[[bool], Samples]:
        def sampler(with_folds: bool) -> Samples:
            splits = (
                make_folds(data, self.cv, classes=is_classifier(self), random_state=setup.seed) if with_folds else []
            )
            return Samples.of(data, splits, setup)

        return sampler

    def _tune(self, plan: Plan, setup: Setup, sampler: Callable[[bool], Samples]) -> tuple[Training, Choice]:
        samples = sampler(plan.has_choices)
        if self.task_weight == "equal":
            samples = samples.with_equal_tasks()
        training = Training(samples.whole, setup)
        return training, choose(plan, training, samples, self.n_jobs)

    def _binary(self, data: TaskData) -> TaskData:
        return data

    def __getstate__(self) -> dict[str, Any]:
        """An unfitted estimator is often on its way to a worker, which needs what this process has registered."""
        state = super().__getstate__()
        return state if hasattr(self, "schema_") else state | {"_registered": registry.Registered.snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if registered := state.pop("_registered", None):
            registered.restore()
        super().__setstate__(state)


class MultiTaskRegressor(RegularizedEstimator, TaskRegressor):
    """Minimise (1/m) Σ_t Σ_i s_ti·loss(y_ti, x_tiᵀw_t + b_t) + alpha·Ω(W), where m is the mean task size.

    X and y are a long table (X holds the `task` column), a shared X with a wide Y, or a list or dict with an entry a
    task. `standardize=False, intercept_pooling=0` and numbers for alpha and the shape give the bare formula.
    The manual's reference page describes each parameter and fitted attribute.
    """

    def _response(self, z: Array) -> Array:
        return self.loss_.response(z)


class MultiTaskClassifier(RegularizedEstimator, TaskClassifier):
    """As `MultiTaskRegressor`, for classes. With a loss for regression it fits ±1 labels, and has no probabilities."""

    def __init__(
        self,
        regularizer: str | Regularizer = "mean",
        *,
        alpha: Any = "cv",
        loss: str | Loss = "logistic",
        solver: str | Solver = "auto",
        task: Any = None,
        columns: Columns | None = None,
        fit_intercept: bool = True,
        intercept_pooling: Any = "cv",
        standardize: bool | str = True,
        task_weight: str = "rows",
        class_weight: Any = None,
        unknown_task: str = "error",
        cv: Any = 5,
        tol: float = 1e-6,
        max_iter: int = 2000,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        # scikit-learn reads the parameters off the signature, so it is written out again.
        for name, value in dict(locals()).items():
            if name != "self":
                setattr(self, name, value)

    def _has_probabilities(self) -> bool:
        return (getattr(self, "loss_", None) or registry.resolve("loss", self.loss)).for_classes

    def _probability(self, z: Array) -> Array:
        return self.loss_.response(z)

    def _binary(self, data: TaskData) -> TaskData:
        if len(self.classes_) > 2:
            raise ValueError("With more than two classes there is a problem for each; give one class against the rest.")
        return weigh_classes(data, self.classes_, vars(self)["class_weight"])
