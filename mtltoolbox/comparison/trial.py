"""One method on one split."""

import time
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from mtltoolbox.comparison.methods import own_estimators
from mtltoolbox.comparison.study import Study
from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs import InputWarning
from mtltoolbox.errors import NotApplicable
from mtltoolbox.estimators.classifier import class_members
from mtltoolbox.estimators.wrappers import wrapped
from mtltoolbox.plain import plain_data
from mtltoolbox.tuning.folds import Split


@dataclass(frozen=True)
class Trial:
    """How a fit went, in values that JSON can hold."""

    #: "ok", "failed" or "not applicable".
    status: str = "ok"
    reason: str = ""
    fit_time: float = 0.0
    converged: bool = True
    parameters: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def failure(error: Exception) -> Trial:
    if isinstance(error, NotApplicable):
        return Trial("not applicable", str(error))
    return Trial("failed", f"{type(error).__name__}: {error}")


def run_trial(estimator: Any, study: Study, split: Split, needs: str) -> tuple[Trial, Array | None]:
    """Fit the training rows and predict the test rows, in the form that the metric `needs`."""
    train, test = split
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", InputWarning)  # the whole data has had its warnings
        try:
            model = clone(estimator)
            for part in own_estimators(model):
                part.unknown_task = "population"
            arguments = study.fit_arguments(train)
            start = time.perf_counter()
            fit(model, arguments)
            fit_time = time.perf_counter() - start
            predicted = _predict(model, study, study.features(test), needs)
        except Exception as error:  # one method's failure must not lose the others' results
            return failure(error), None
    stalled = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    trial = Trial(
        fit_time=fit_time,
        converged=_converged(model) and not stalled,
        parameters=plain_data(_chosen(model)),
        warnings=list(dict.fromkeys(str(warning.message) for warning in caught)),
    )
    return trial, predicted


def fit(model: Any, arguments: dict[str, Any]) -> Any:
    """Fit, with the weights and groups addressed to the last step if the model is a pipeline."""
    prefix = f"{model.steps[-1][0]}__" if hasattr(model, "steps") else ""
    extras = {prefix + key: arguments[key] for key in ("sample_weight", "groups") if arguments.get(key) is not None}
    return model.fit(arguments["X"], arguments["y"], **extras)


def _predict(model: Any, study: Study, X: Any, needs: str) -> Array:
    classes = study.schema.classes
    if needs == "probability" and not hasattr(model, "predict_proba"):
        raise NotApplicable("It gives no probabilities, which the metric needs.")
    if classes is None:
        return _joined(model.predict(X))
    as_chances = needs == "probability" or (len(classes) > 2 and hasattr(model, "predict_proba"))
    output = _joined(model.predict_proba(X) if as_chances else model.decision_function(X))
    if study.data.task is None:
        return output
    if len(classes) == 2:
        return output[:, 1] if as_chances else output
    # A rare class may be absent from the training rows; it then gets the lowest score.
    output = np.column_stack([-output, output]) if output.ndim == 1 else output
    aligned = np.full((len(output), len(classes)), 0.0 if as_chances else output.min() - 1)
    aligned[:, pd.Index(classes).get_indexer(pd.Index(model.classes_))] = output
    return aligned


def _joined(output: Any) -> Array:
    output = np.concatenate(list(output.values())) if isinstance(output, dict) else np.asarray(output)
    if not np.isfinite(output).all():
        raise ValueError("Some predictions are NaN or infinite.")
    return output


def _parts(model: Any) -> list[Any]:
    """The fits that do the work inside a pipeline, a wrapper, or a model of each class."""
    if (inner := wrapped(model)) is not None:
        return [inner]
    return list(class_members(model).values()) or getattr(model, "models_", [])


def _converged(model: Any) -> bool:
    own = getattr(getattr(model, "solution_", None), "converged", True)
    return bool(own) and all(map(_converged, _parts(model)))


def _chosen(model: Any) -> dict[str, Any]:
    """What was tuned; a list of values where there are several fits."""
    chosen = dict(getattr(model, "best_params_", {}))
    if hasattr(model, "alpha_"):
        chosen = {"alpha": model.alpha_} | chosen
    if chosen:
        return chosen
    parts = [_chosen(part) for part in _parts(model)]
    if len(parts) == 1:
        return parts[0]
    return {key: [part.get(key) for part in parts] for part in parts[:1] for key in part}
