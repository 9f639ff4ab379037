"""From an estimator's parameters to the setup of a fit and the plan of its tuning, checked before any work."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from mtltoolbox import registry
from mtltoolbox.data.arrays import Array
from mtltoolbox.data.tasks import Labels
from mtltoolbox.errors import suggest
from mtltoolbox.losses import ByTask, Loss
from mtltoolbox.tuning.control import Control
from mtltoolbox.tuning.search import POOLING, Plan
from mtltoolbox.tuning.shapes import Choices, search_space
from mtltoolbox.tuning.training import Setup, VarianceRatio, can_pool

_OPTIONS: dict[str, tuple[Any, ...]] = {
    "standardize": (True, False, "features"),
    "task_weight": ("rows", "equal"),
    "fit_intercept": (True, False),
    "positive": (True, False),
}


def read_setup(model: Any, labels: Labels, is_wide: bool) -> Setup:
    _check_options(model)
    loss, standardize = _read_loss(model, labels), model.standardize
    return Setup(
        labels,
        loss,
        registry.chooser(model.solver),
        Control.read(labels, model.unpenalized, model.penalty_weights, model.positive),
        is_wide=is_wide or not loss.is_uniform,
        fit_intercept=bool(model.fit_intercept),
        standardize=bool(standardize) and ("features" if is_classifier(model) or standardize == "features" else True),
        tol=float(model.tol),
        max_iter=int(model.max_iter),
        seed=read_seed(model.random_state),
    )


def read_seed(random_state: Any) -> int:
    return int(random_state) if isinstance(random_state, Integral) else check_random_state(random_state).randint(2**31)


def read_plan(model: Any, setup: Setup) -> Plan:
    regularizer, pooling = registry.resolve("regularizer", model.regularizer), _read_pooling(model.intercept_pooling)
    space = {POOLING: pooling if can_pool(regularizer, setup) else Choices([0.0], is_exhaustive=True)}
    n_penalized = len(setup.labels.features) - len(setup.control.unpenalized)
    space |= search_space(regularizer, n_penalized, len(setup.labels.tasks))
    return Plan(regularizer, space, read_alphas(model.alpha), isinstance(model.alpha, str) and model.alpha == "cv-1se")


def read_alphas(alpha: Any, name: str = "alpha") -> Array | None:
    """None for a grid from the data."""
    if isinstance(alpha, str) and alpha in ("cv", "cv-1se"):
        return None
    alphas = np.atleast_1d(alpha)
    is_numbers = alphas.dtype.kind in "iuf" and alphas.ndim == 1 and len(alphas) > 0
    if not (is_numbers and (np.isfinite(alphas) & (alphas >= 0)).all()):
        raise ValueError(f"{name} must be a number of at least 0, a list of them, 'cv' or 'cv-1se', not {alpha!r}.")
    return alphas.astype(float)


def _read_pooling(pooling: Any) -> Choices:
    if isinstance(pooling, str) and pooling == "cv":
        return Choices([VarianceRatio(), 0.0], is_exhaustive=False)
    values = list(pooling) if isinstance(pooling, list | tuple | np.ndarray) else [pooling]
    if not values or not all(isinstance(value, Real) and 0 <= float(value) < np.inf for value in values):
        raise ValueError(f"intercept_pooling must be a number of at least 0, a list of them or 'cv', not {pooling!r}.")
    return Choices([float(value) for value in values], is_exhaustive=True)


def _read_loss(model: Any, labels: Labels) -> Loss:
    given, tasks = model.loss, labels.tasks.tolist()
    if not isinstance(given, Mapping | list | tuple):
        loss = registry.resolve("loss", given)
        if loss.for_classes and not is_classifier(model):
            raise ValueError(f"The {loss.name} loss is for classes: use MultiTaskClassifier.")
        return loss
    if is_classifier(model):
        raise ValueError("A loss for each task needs MultiTaskRegressor, which predicts probabilities for classes.")
    if not isinstance(given, Mapping):
        if len(given) != len(tasks):
            raise ValueError(f"loss lists {len(given)} losses for {len(tasks)} tasks.")
        given = dict(zip(tasks, given, strict=True))
    for task in [task for task in tasks if task not in given]:
        raise ValueError(f"loss has no entry for the task {task!r}. {suggest(task, given)}")
    distinct = list(dict.fromkeys(given[task] for task in tasks))
    kinds = np.array([distinct.index(given[task]) for task in tasks])
    return ByTask([registry.resolve("loss", each) for each in distinct], kinds)


def _check_options(model: Any) -> None:
    for name, allowed in _OPTIONS.items():
        if getattr(model, name) not in allowed:
            raise ValueError(f"{name} must be one of {allowed}, not {getattr(model, name)!r}.")
    if not isinstance(model.tol, Real) or not 0 <= float(model.tol) < np.inf:
        raise ValueError(f"tol must be a number of at least 0, not {model.tol!r}.")
    if not isinstance(model.max_iter, Integral) or int(model.max_iter) < 1:
        raise ValueError(f"max_iter must be a whole number of at least 1, not {model.max_iter!r}.")
