"""What the plots read off a fitted model, and how they choose among many tasks and features."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage
from sklearn.utils.validation import check_is_fitted

from mtltoolbox.data.arrays import Array
from mtltoolbox.errors import NotApplicable
from mtltoolbox.estimators.classifier import class_members
from mtltoolbox.estimators.wrappers import final_step

#: More tasks than this would be thinner than a pixel.
MOST_TASKS = 400


def fitted(model: Any, needs: str, reason: str) -> Any:
    """The single fitted model, which has the attribute that a plot `needs`."""
    model = final_step(model)
    check_is_fitted(model)
    if not hasattr(model, "tasks_"):
        raise NotApplicable(f"{type(model).__name__} is not a multi-task model of this package.")
    if class_members(model):
        raise NotApplicable("There is a model for each class: plot one of model.estimators_, which follow classes_.")
    if getattr(model, needs, None) is None:
        raise NotApplicable(reason)
    return model


def scales(model: Any) -> tuple[Array, Array]:
    """What each feature and each task's target were divided by; ones if the model does not say."""
    features = getattr(model, "feature_scale_", np.ones(len(model.feature_names_)))
    targets = getattr(model, "target_scale_", np.ones(1))[: len(model.tasks_)]  # the population's may follow
    return features, np.pad(targets, (0, len(model.tasks_) - len(targets)), "mean")  # `adapt` adds tasks


def coefficient_table(model: Any, standardize: bool) -> tuple[pd.DataFrame, str]:
    """Tasks × features, NaN where unmeasured, and the name of the units."""
    model = fitted(model, "coef_", "The model is not linear in the features, or does not give its coefficients.")
    coef, units = in_units(model.coef_, scales(model) if standardize else None, model.schema_.unmeasured)
    return pd.DataFrame(coef, model.tasks_, model.feature_names_), units


def in_units(coef: Array, scale: tuple[Array, Array] | None, unmeasured: Array | None) -> tuple[Array, str]:
    """Coefficients whose last axes are tasks × features, NaN where unmeasured, and the name of their units."""
    if unmeasured is not None:
        coef = np.where(unmeasured, np.nan, coef)
    if scale is None or all((each == 1).all() for each in scale):
        return coef, "coefficient"
    return coef * scale[0] / scale[1][:, None], "standardised coefficient"


def typical_size(values: Array, axis: int) -> Array:
    """The root mean square of what is not NaN."""
    return np.sqrt(np.nansum(values**2, axis=axis) / np.maximum(np.count_nonzero(~np.isnan(values), axis=axis), 1))


def largest(sizes: Array, count: int) -> Array:
    """The positions of the largest sizes, in their first order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:count])


def spaced(total: int, count: int = MOST_TASKS) -> Array:
    """At most `count` evenly spaced positions."""
    return np.linspace(0, total - 1, min(total, count)).round().astype(int)


def alike_together(points: Array) -> Array:
    """An order of the rows that puts similar ones side by side (Ward's clustering)."""
    if len(points) < 3:
        return np.arange(len(points))
    return leaves_list(linkage(np.nan_to_num(points), "ward", optimal_ordering=len(points) <= 200))


def task_label(shown: int, total: int, order: str = "") -> str:
    count = f"{total:,} tasks" if shown == total else f"{shown:,} of {total:,} tasks, evenly spaced"
    return ("task" if total == 1 else count) + (f", {order}" if order else "")


def feature_label(shown: int, total: int) -> str:
    return "" if shown == total else f"the {shown} strongest of {total:,} features"
