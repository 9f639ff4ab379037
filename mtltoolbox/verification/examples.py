"""Small seeded problems on which components are tried."""

from typing import Any

import numpy as np
from scipy import sparse

from mtltoolbox import registry
from mtltoolbox.data.arrays import Array
from mtltoolbox.errors import NotApplicable
from mtltoolbox.estimators.fitting import RegularizedEstimator
from mtltoolbox.estimators.regularized import MultiTaskClassifier, MultiTaskRegressor
from mtltoolbox.losses import Loss
from mtltoolbox.problem import Problem
from mtltoolbox.regularizers import Regularizer
from mtltoolbox.tuning.shapes import search_space, with_shape

N_FEATURES, N_TASKS = 5, 4


def targets(loss: Loss, z: Array, rng: np.random.Generator) -> Array:
    """Targets that follow z: ±1 for classes, and else positive, which suits losses for counts and amounts too."""
    noisy = z + rng.normal(size=z.shape)
    return np.where(noisy > 0, 1.0, -1.0) if loss.for_classes else np.logaddexp(0, noisy + 2)


def example_data(loss: str | Loss = "squared", design: str = "dense", n_tasks: int = N_TASKS) -> tuple[Any, Any]:
    """X and y, as a "dense" or "sparse" list of tasks of unequal sizes, or a "shared" X with a wide Y."""
    loss, rng = registry.resolve("loss", loss), np.random.default_rng(0)
    W = np.array([[1.0], [0.8], [-0.6], [0.0], [0.0]]) * (1 + 0.7 * rng.normal(size=(N_FEATURES, n_tasks)))
    if design == "shared":
        X = rng.normal(size=(30, N_FEATURES))
        return X, targets(loss, X @ W, rng)
    Xs: list[Any] = [rng.normal(size=(24 + 4 * task, N_FEATURES)) for task in range(n_tasks)]
    if design == "sparse":
        Xs = [sparse.csr_array(X * (np.abs(X) > 0.5)) for X in Xs]
    return Xs, [targets(loss, X @ w, rng) for X, w in zip(Xs, W.T, strict=True)]


def shapes(regularizer: Regularizer, n_features: int = N_FEATURES, n_tasks: int = N_TASKS) -> list[Regularizer]:
    """The regularizer where tuning would start, and then with one parameter at a time at each other value."""
    space = search_space(regularizer, n_features, n_tasks)
    first = {name: choices.values[0] for name, choices in space.items()}
    changes = [{name: value} for name, choices in space.items() for value in choices.values[1:]]
    return [with_shape(regularizer, first | change) for change in [{}, *changes]]


def example_model(regularizer: Any, loss: str | Loss = "squared", n_tasks: int = N_TASKS) -> RegularizedEstimator:
    """An estimator with nothing left to tune."""
    estimator = MultiTaskClassifier if registry.resolve("loss", loss).for_classes else MultiTaskRegressor
    fixed = shapes(registry.resolve("regularizer", regularizer), N_FEATURES, n_tasks)[0]
    return estimator(fixed, alpha=0.1, loss=loss, intercept_pooling=0)


def example_problem(regularizer: Any, loss: str | Loss = "squared", n_tasks: int = N_TASKS) -> Problem:
    return example_model(regularizer, loss, n_tasks).pose(*example_data(loss, n_tasks=n_tasks))[1]


def solvers_taking(entry: registry.Entry) -> list[str]:
    """The solvers that accept a regularizer with the squared loss, or a loss with some regularizer."""
    component = instance(entry)
    if entry.kind == "loss":
        problems = [example_problem(name, component) for name in ("l21", "mean", "oscar_mtl")]
    else:
        problems = [example_problem(component)]
    solvers = {each.name: each.factory() for each in registry.entries("solver")}
    return [name for name, solver in solvers.items() if any(solver.refusal(each) is None for each in problems)]


def instance(entry: registry.Entry) -> Any:
    """A registered component with its default parameters."""
    if entry.required:
        raise NotApplicable(f"It has no default for {', '.join(entry.required)}.")
    return entry.factory()
