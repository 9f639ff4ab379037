"""`verify`: a model's fits along a path, against cvxpy."""

import copy
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from mtltoolbox.comparison.methods import implied_kind
from mtltoolbox.comparison.study import infer_kind
from mtltoolbox.component import implements
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.errors import NotApplicable
from mtltoolbox.estimators.fitting import RegularizedEstimator
from mtltoolbox.estimators.naming import make_estimator
from mtltoolbox.estimators.settings import read_alphas
from mtltoolbox.losses import Squared
from mtltoolbox.problem import Problem
from mtltoolbox.registry import resolve
from mtltoolbox.regularizers import Regularizer
from mtltoolbox.solvers.conic import Cvxpy
from mtltoolbox.tuning.paths import default_alphas
from mtltoolbox.tuning.training import Training
from mtltoolbox.verification.examples import shapes
from mtltoolbox.verification.function_faults import function_faults, functions
from mtltoolbox.verification.loss_faults import loss_faults
from mtltoolbox.verification.result import Verification
from mtltoolbox.verification.subsample import subsample
from mtltoolbox.verification.trial import Trial

#: A faulty method never converges, and would spend `max_iter` in every fold.
_TUNING_ITERATIONS = 100


class _SquaredOnRows(Squared):
    """The squared loss with its shortcut through Gram matrices closed."""

    is_squared = False


def verify(
    model: Any,
    X: Any,
    y: Any,
    *,
    alphas: Any = None,
    rtol: float = 1e-6,
    sample_weight: Any = None,
    groups: Any = None,
    **settings: Any,
) -> Verification:
    """Solve at the model's own alpha and along its path, or at `alphas`, and again in cvxpy from the rows.

    `model` is an estimator, a regularizer or a name, and `settings` are estimator parameters such as `task`, `loss` or
    `solver`. It passes if the objectives agree within `rtol`, relatively, and every gap is a true bound. Raises
    `NotApplicable` if there is nothing to compare: no cvxpy expression, or nothing else.
    """
    given = None if alphas is None else read_alphas(alphas, "alphas")
    model = _estimator(model, X, y, settings)
    if given is not None:
        model.set_params(alpha=given[0])
    data, notes = subsample(model._read(X, y, sample_weight, groups))
    try:
        training, problem, on_rows = _posed(model, data)
    except ValueError as error:
        raise type(error)(" ".join([str(error), *notes])) if notes else error from None
    trials: list[Trial] = []
    for alpha in _path(problem) if given is None else given:
        start = trials[-1].state if trials and problem.is_convex else None
        trials.append(Trial.run(training, problem.at(alpha), on_rows.at(alpha), start, rtol))
    table = pd.DataFrame([row for trial in trials for row in trial.rows()])
    table = table.drop(columns="step" if problem.is_convex else ["gap", "gap_valid"])
    name = resolve("regularizer", model.regularizer).name
    title = f"{name}, {training.setup.loss.name} loss, solver {trials[0].solution.solver}, against cvxpy"
    failures = [fault for trial in trials for fault in trial.faults()]
    return Verification(title, table, failures and _causes(training, trials) + failures, notes + _limits(trials))


def _estimator(model: Any, X: Any, y: Any, settings: dict[str, Any]) -> RegularizedEstimator:
    """An unfitted estimator. One that was fitted keeps what it chose."""
    if isinstance(model, str | Regularizer):
        kind = implied_kind({}, settings) or infer_kind(X, y, settings.get("columns"))
        model = make_estimator(model, kind == "classification", **settings)
    if not isinstance(model, RegularizedEstimator):
        raise NotApplicable(f"Only a loss with a regularizer can be verified, and {type(model).__name__} is not that.")
    return (model.frozen() if hasattr(model, "alpha_") else clone(model)).set_params(**settings)


def _posed(model: RegularizedEstimator, data: TaskData) -> tuple[Training, Problem, Problem]:
    """The problem that `fit` solves, and the same problem on the rows."""
    first = shapes(resolve("regularizer", model.regularizer), data.n_features, data.n_tasks)[0]
    _require_two_sides(*_pose(model, data, regularizer=first, alpha=1.0, intercept_pooling=0))
    tuner = copy.copy(model).set_params(solver="auto", max_iter=_TUNING_ITERATIONS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        tuner._fit(tuner._binary(data))
    kept = {"solver": model.solver, "max_iter": model.max_iter}
    chosen = copy.copy(model).set_params(**tuner.frozen().get_params(deep=False) | kept)
    training, problem = _pose(chosen, data)
    loss = _SquaredOnRows() if training.setup.loss.is_squared else model.loss
    return training, problem, _pose(chosen, data, loss=loss)[1]


def _pose(model: RegularizedEstimator, data: TaskData, **changes: Any) -> tuple[Training, Problem]:
    return copy.copy(model).set_params(**changes)._pose(data, tune_alpha=True)


def _require_two_sides(training: Training, problem: Problem) -> None:
    for each in [*training.setup.loss.members, *(function for function, _ in functions(problem))]:
        if not implements(each, "cvxpy"):
            raise NotApplicable(f"{each.name} has no cvxpy expression to be verified against. Give it one.")
    for function, _ in functions(problem):
        if not implements(function, "prox"):
            raise NotApplicable(
                f"{function.name} has only a cvxpy expression, which cannot be verified against itself. "
                "Give it a value and a prox."
            )
    if isinstance(training.setup.choose(problem), Cvxpy):
        raise NotApplicable("The solver cvxpy is the reference, and cannot be verified against itself.")


def _path(problem: Problem) -> list[float]:
    """The model's own alpha, then the default path without its strongest end, where the solution is trivial."""
    grid = np.sort(default_alphas(problem, 5))[-2::-1]
    return [problem.alpha, *grid[~np.isclose(grid, problem.alpha, atol=0)]]


def _causes(training: Training, trials: list[Trial]) -> list[str]:
    problem, solver = trials[0].problem, trials[0].solution.solver
    found = [fault for loss in training.setup.loss.members for fault in loss_faults(loss)]
    found += [fault for function, shape in functions(problem) for fault in function_faults(function, shape)]
    if found:
        return found
    advice = f" Its tol of {problem.tol:g} is looser than this check." if problem.tol > trials[0].rtol else ""
    if any(trial.solution.n_iter >= training.setup.max_iter for trial in trials):
        advice += f" It used up max_iter = {training.setup.max_iter}."
    is_short = any(step.objective > best.objective for each in trials if each.faults() for step, best in each.pairs)
    verdict = f"the solver {solver} stops early, short of the optimum" if is_short else f"suspect the solver {solver}"
    return [f"The loss and the regularizer pass their own checks, so {verdict}.{advice}"]


def _limits(trials: list[Trial]) -> list[str]:
    notes = []
    if all(trial.is_zero for trial in trials):
        notes.append("Only all-zero solutions were seen, where a wrong prox agrees with cvxpy too. Try smaller alphas.")
    if not trials[0].problem.is_convex:
        shown = "that the fit ends where no convex step gains, and that the objective never rose"
        if trials[0].is_published:
            shown = "that each update, repeated alone, solves its convex step (the algorithm need not descend)"
        notes.append(
            f"The method is not convex, so it was checked step by step: {shown}. That is all this proves; "
            "a better local minimum may exist."
        )
    return notes
