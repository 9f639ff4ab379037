"""A weighted average of unlike methods."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import LinearConstraint, minimize
from sklearn.base import clone, is_classifier
from sklearn.utils.metaestimators import available_if

from mtltoolbox import registry
from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.inputs import Columns
from mtltoolbox.data.rows import Rows
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.errors import NotApplicable
from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.estimators.classifier import TaskClassifier
from mtltoolbox.estimators.linear import LinearPredictor
from mtltoolbox.estimators.naming import make_estimator
from mtltoolbox.estimators.regressor import TaskRegressor
from mtltoolbox.estimators.settings import read_seed
from mtltoolbox.losses import Loss
from mtltoolbox.models.common import LINEAR_PARTS, checked_loss, counted, is_for_classes
from mtltoolbox.regularizers import Regularizer, Structure
from mtltoolbox.tuning.folds import Split, make_folds

DEFAULT_MEMBERS = ("mean", "gaussian_prior", "oscar_mtl", "gp", "shared_layers")
#: With more features only the first default member is quick.
MOST_FEATURES_FOR_ALL = 200
#: The pull of the weights towards equality, in rows' worth of loss: about a prior with a standard deviation of 0.2.
_EVENNESS = 25.0


def blend(
    members: Any = None,
    *,
    cv: Any = 5,
    loss: str | Loss = "squared",
    task: Any = None,
    columns: Columns | None = None,
    unknown_task: str = "error",
    random_state: Any = 0,
) -> TaskEstimator:
    """f = Σ_k a_k·f_k with a ≥ 0 and Σ a_k = 1, where a minimises the loss of the members' out-of-fold predictions

    Unlike methods make unlike errors, which an average cancels. For those who just want the best predictions.

    Source: stacked regressions, Breiman 1996.
    """
    model = BlendClassifier if is_for_classes(loss) else BlendRegressor
    return model(
        members, cv=cv, loss=loss, task=task, columns=columns, unknown_task=unknown_task, random_state=random_state
    )


class _Blend(TaskEstimator):
    def __init__(
        self,
        members: Any = None,
        *,
        cv: Any = 5,
        loss: str | Loss = "squared",
        task: Any = None,
        columns: Columns | None = None,
        unknown_task: str = "error",
        random_state: Any = 0,
    ) -> None:
        self.members = members
        self.cv = cv
        self.loss = loss
        self.task = task
        self.columns = columns
        self.unknown_task = unknown_task
        self.random_state = random_state

    @available_if(lambda self: hasattr(self, "coef_"))
    def coef_table(self) -> pd.DataFrame:
        """As for any linear model; only when every member with weight is linear."""
        return LinearPredictor.coef_table(self)

    def _fit(self, data: TaskData) -> None:
        self.loss_ = checked_loss(self, is_classifier(self))
        folds = make_folds(data, self.cv, classes=is_classifier(self), random_state=read_seed(self.random_state))
        members, left_out = self._fit_members(data, folds)
        weights, losses = np.full(len(members), 1 / len(members)), np.full(len(members), np.nan)
        if folds and len(members) > 1:
            scores = np.array([_out_of_fold(member, data, folds) for member in members.values()])
            weights, losses = _best_weights(self.loss_, *_held_out_cells(self.loss_, data, folds, scores))
        table = pd.DataFrame({"weights": weights, "losses": losses}, index=list(members))
        self.members_ = {label: members[label] for label in table.index[weights > 0]}
        self.weights_ = weights[weights > 0]
        self.structure_ = Structure({"weights": table["weights"], "losses": table["losses"], "left_out": left_out})
        self._merge_linear()

    def _fit_members(self, data: TaskData, folds: list[Split]) -> tuple[dict[str, Any], dict[str, str]]:
        """The members, tuned once on all rows, and why any default member does not apply."""
        members: dict[str, Any] = {}
        left_out = {}
        for label, method in _labelled(DEFAULT_MEMBERS if self.members is None else self.members).items():
            try:
                if self.members is None and members and data.n_features > MOST_FEATURES_FOR_ALL:
                    raise NotApplicable(f"It is slow with more than {MOST_FEATURES_FOR_ALL} features.")
                member = self._make(method)
                member._adopt(self.schema_)
                members[label] = _fit_with_folds(member, data, folds)
            except NotApplicable as reason:
                if self.members is not None or label == DEFAULT_MEMBERS[0]:
                    raise
                left_out[label] = str(reason)
        return members, left_out

    def _make(self, method: Any) -> TaskEstimator:
        is_named = isinstance(method, str | Regularizer)
        member = make_estimator(method, is_classifier(self), loss=self.loss) if is_named else method
        if not isinstance(member, TaskEstimator) or is_classifier(member) != is_classifier(self):
            kind = "classifier" if is_classifier(self) else "regressor"
            raise TypeError(f"A member is a method's name, a regularizer or an mtltoolbox {kind}, not {method!r}.")
        member = clone(member)
        own = member.get_params(deep=False)
        for name in ("columns", "exposure", "class_weight", "sources"):
            if own.get(name) is not None:
                raise ValueError(f"The blend reads the data for all its members, so a member cannot have {name}=.")
        if registry.resolve("loss", own.get("loss", self.loss)).scales_target != self.loss_.scales_target:
            raise ValueError(f"The scores of {method!r} are not on the scale of the blend's {self.loss_.name} loss.")
        shared = {"task": self.task, "unknown_task": self.unknown_task}
        if not isinstance(method, TaskEstimator):
            shared["random_state"] = read_seed(self.random_state)
        return member.set_params(**{name: value for name, value in shared.items() if name in own})

    def _merge_linear(self) -> None:
        members = list(self.members_.values())
        for name in (*LINEAR_PARTS, "feature_scale_", "target_scale_"):
            if all(hasattr(member, name) for member in members):
                setattr(self, name, np.tensordot(self.weights_, [getattr(member, name) for member in members], 1)[()])
            elif hasattr(self, name):
                delattr(self, name)

    def _decision(self, X: Matrix, task: Array | None) -> Array:
        return np.tensordot(self.weights_, [member._decision(X, task) for member in self.members_.values()], 1)


class BlendRegressor(_Blend, TaskRegressor):
    """The regressor behind `get_model("blend")`."""

    def _response(self, z: Array) -> Array:
        return self.loss_.response(z)


class BlendClassifier(_Blend, TaskClassifier):
    """The classifier behind `get_model("blend", loss="logistic")`. It averages log odds."""

    def _probability(self, z: Array) -> Array:
        return self.loss_.response(z)


def _labelled(members: Any) -> dict[str, Any]:
    if isinstance(members, Mapping):
        labelled = {str(label): member for label, member in members.items()}
    else:
        labelled = {}
        for place, member in enumerate(members if isinstance(members, list | tuple) else [members], 1):
            label = member if isinstance(member, str) else getattr(member, "name", type(member).__name__)
            labelled[f"{label} ({place})" if label in labelled else label] = member
    if not labelled:
        raise ValueError("A blend needs at least one member.")
    return labelled


def _fit_with_folds(member: Any, data: TaskData, folds: list[Split]) -> Any:
    """Row numbers mean nothing outside this fit, so the member does not keep them."""
    if not folds or not hasattr(member, "cv"):
        member._fit(data)
        return member
    own, member.cv = member.cv, folds
    member._fit(data)
    member.cv = own
    return member


def _out_of_fold(member: Any, data: TaskData, folds: list[Split]) -> Array:
    """Scores of each fold's held-out rows, from a fit to its other rows at the settings already chosen."""
    scores = []
    for train, test in folds:
        if hasattr(member, "_refit"):
            model = deepcopy(member)
            model._refit(data.take(train))
        else:
            model = member.frozen() if hasattr(member, "frozen") else clone(member)
            model._adopt(member.schema_)
            model._fit(data.take(train))
        scores.append(model._decision(data.X[test], None if data.task is None else data.task[test]))
    return np.concatenate(scores)


def _held_out_cells(loss: Loss, data: TaskData, folds: list[Split], scores: Array) -> tuple[Array, Array, Array]:
    """The members' scores, the target and the weight of each observed cell, in standard units."""
    held_out = counted(data).take(np.concatenate([test for _, test in folds]))
    spread = Rows.of(data).targets.spread(by_task=data.task is None) if loss.scales_target else np.ones(1)
    unit = spread if data.task is None else spread[0]
    observed = ~np.isnan(held_out.y)
    return (scores / unit)[:, observed], (held_out.y / unit)[observed], (observed.T * held_out.weights).T[observed]


def _best_weights(loss: Loss, scores: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    """The members' weights, and each one's own mean loss."""
    count, shares = len(scores), weights / weights.sum()
    losses = np.array([shares @ loss.value(y, z) for z in scores])
    unit, evenness = max(abs(losses.min()), 1e-12), _EVENNESS / weights.sum()

    def objective(mix: Array) -> tuple[float, Array]:
        z = mix @ scores
        value = shares @ loss.value(y, z) / unit + evenness * mix @ mix
        return value, scores @ (shares * loss.derivative(y, z)) / unit + 2 * evenness * mix

    best = np.eye(count)[losses.argmin()]
    sums_to_one = LinearConstraint(np.ones((1, count)), 1, 1)
    found = minimize(
        objective, best, jac=True, method="SLSQP", bounds=[(0, 1)] * count, constraints=sums_to_one, tol=1e-14
    )
    mix = found.x * (found.x > 1e-3) if found.fun < objective(best)[0] else best
    return mix / mix.sum(), losses
