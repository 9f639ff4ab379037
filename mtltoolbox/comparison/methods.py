"""The methods of a comparison: their labels, and estimators that take its raw rows."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor

from mtltoolbox import registry
from mtltoolbox.comparison.foreign import ForeignClassifier, ForeignRegressor
from mtltoolbox.comparison.study import Study
from mtltoolbox.data.inputs import Columns
from mtltoolbox.errors import NotApplicable
from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.estimators.naming import make_estimator, method_names, split_methods
from mtltoolbox.regularizers.base import Regularizer

BASELINES = ("independent", "pooled_slopes")
DEFAULT_METHODS = ("independent", "pooled", "pooled_slopes", "mean", "lasso", "l21", "trace", "oscar_mtl")


def label_methods(methods: Any) -> dict[str, Any]:
    """Each method under its label, with the baselines added."""
    if methods is None:
        methods = DEFAULT_METHODS
    elif isinstance(methods, str):
        methods = method_names() if methods == "all" else split_methods(methods)
    elif hasattr(methods, "fit") or isinstance(methods, Regularizer):
        methods = [methods]
    if isinstance(methods, Mapping):
        labelled = {str(label): method for label, method in methods.items()}
    else:
        listed = list(methods)
        names = {method.strip() for method in listed if isinstance(method, str)}
        labelled = {}
        for method in listed:
            labelled[_label(method, names | labelled.keys())] = method
    return labelled | {name: name for name in BASELINES if name not in labelled}


def implied_kind(methods: Mapping[str, Any], settings: Mapping[str, Any]) -> str | None:
    """Regression or classification, if the loss or the estimators among the methods settle it."""
    if isinstance(settings.get("loss"), Mapping | list | tuple):
        return "regression"
    loss = registry.resolve("loss", settings.get("loss", "squared"))
    if not loss.is_squared:
        return "classification" if loss.for_classes else "regression"
    estimators = [method for method in methods.values() if hasattr(method, "fit")]
    if estimators and all(map(is_classifier, estimators)):
        return "classification"
    return "regression" if estimators and all(map(is_regressor, estimators)) else None


def prepare(method: Any, study: Study, settings: Mapping[str, Any]) -> Any:
    """An unfitted estimator that takes the study's raw rows."""
    if isinstance(method, str | Regularizer):
        estimator = make_estimator(method, study.classify, **settings)
    elif isinstance(method, type) or not hasattr(method, "fit"):
        raise TypeError(f"A method is a name, a regularizer object or an estimator object, not {method!r}.")
    elif is_classifier(method) != study.classify:
        raise NotApplicable(f"It is not a {'classifier' if study.classify else 'regressor'}.")
    else:
        estimator = clone(method)
        if not own_estimators(estimator):
            estimator = (ForeignClassifier if study.classify else ForeignRegressor)(estimator)
        elif study.data.groups is not None and _makes_plain_folds(estimator):
            raise NotApplicable("Its search would put a group on both sides of a fold: give it cv=GroupKFold().")
    # The steps of a pipeline may have coded the text columns already.
    columns = replace(study.columns, categorical=()) if hasattr(estimator, "steps") else study.columns
    for part in own_estimators(estimator):
        part.task = study.task if part.task is None else part.task
        part.columns = _merged(columns, part.columns)
    unseeded = [
        key
        for key, value in estimator.get_params().items()
        if key.rpartition("__")[2] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded, settings["random_state"]))


def own_estimators(estimator: Any) -> list[TaskEstimator]:
    """The estimator itself, or those inside a pipeline or search, that read multi-task input."""
    if isinstance(estimator, TaskEstimator):
        return [estimator]
    return [part for part in estimator.get_params().values() if isinstance(part, TaskEstimator)]


def _makes_plain_folds(search: Any) -> bool:
    return not isinstance(search, TaskEstimator) and isinstance(getattr(search, "cv", "absent"), Integral | None)


def _merged(columns: Columns, own: Columns | None) -> Columns:
    if own is None:
        return columns
    options = ("categorical", "drop", "missing")
    return replace(columns, **{name: getattr(columns, name) + getattr(own, name) for name in options})


def _label(method: Any, taken: set[str]) -> str:
    if isinstance(method, str):
        return method.strip()
    label = base = method.name if isinstance(method, Regularizer) else type(method).__name__
    number = 1
    while label in taken:
        number += 1
        label = f"{base} ({number})"
    return label
