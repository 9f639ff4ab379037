"""What every classifier shares: labels, class weights, and one-vs-rest for more than two classes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs import Encoded
from mtltoolbox.data.inputs.cells import EMPTY
from mtltoolbox.data.inputs.targets import read_weights
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.estimators.base import TaskEstimator


class TaskClassifier(ClassifierMixin, TaskEstimator):
    """`_fit` always sees ±1, where +1 is `classes_[1]`. A wide Y is multi-label.

    With more than two classes, `estimators_` holds a model of each class against the rest, and `coef_` and
    `intercept_` gain a first axis for the class. If the model has a `class_weight` ("balanced", or a dict by
    label), it is in the weights that `_fit` sees.
    """

    def decision_function(self, X: Any) -> Any:
        """Scores, positive for `classes_[1]`; a column for each task of a wide Y, or each of many classes."""
        new = self._encode(X)
        return new.rows.restore(self._scores(new))

    def predict(self, X: Any) -> Any:
        """Labels, in the layout of X; n × T for a wide Y."""
        new = self._encode(X)
        return new.rows.restore(self.classes_[self._class_positions(new)])

    @available_if(lambda self: self._has_probabilities())
    def predict_proba(self, X: Any) -> Any:
        """A column for each class; for a wide Y, each task's probability of `classes_[1]`."""
        new = self._encode(X)
        scores = self._scores(new)
        if len(self.classes_) > 2:
            return new.rows.restore(self._class_probabilities(scores))
        positive = self._probability(scores)
        return new.rows.restore(positive if new.task is None else np.column_stack([1 - positive, positive]))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the observed targets. A row of a wide Y is right if all its observed labels are."""
        new = self._encode(X)
        columns = self.schema_.read_targets(new.rows, y).cells(self.schema_.features.missing)
        truth = np.column_stack([cells.positions_in(self.classes_) for cells in columns])
        right = (self._class_positions(new).reshape(truth.shape) == truth) | (truth == EMPTY)
        weights = read_weights(new.rows, sample_weight) * (truth != EMPTY).any(axis=1)
        return float(np.average(right.all(axis=1), weights=weights)) if weights.any() else np.nan

    def _probability(self, z: Array) -> Array:
        """The probability of +1 that belongs to a score."""
        return expit(z)

    def _has_probabilities(self) -> bool:
        return True

    def _fit_encoded(self, data: TaskData) -> None:
        data = weigh_classes(data, self.classes_, getattr(self, "class_weight", None))
        if len(self.classes_) > 2 or hasattr(self, "estimators_"):
            self._forget_model()
        if len(self.classes_) == 2:
            self._fit(data)
            return
        self.estimators_ = [self._against_rest(data, code) for code in range(len(self.classes_))]
        for name in ("coef_", "intercept_", "n_iter_"):
            if all(hasattr(member, name) for member in self.estimators_):
                setattr(self, name, np.array([getattr(member, name) for member in self.estimators_]))

    def _forget_model(self) -> None:
        """A fit of two classes and a fit of more have different attributes; none may outlive its fit."""
        schema = self.schema_
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        self._adopt(schema)

    def _against_rest(self, data: TaskData, code: int) -> Self:
        member = clone(self)
        member._adopt(replace(self.schema_, classes=np.array([False, True])))
        member._fit(against_rest(data, code))
        return member

    def _scores(self, new: Encoded) -> Array:
        if len(self.classes_) == 2:
            return self._decision(new.X, new.task)
        return np.column_stack([member._decision(new.X, new.task) for member in self.estimators_])

    def _class_positions(self, new: Encoded) -> Array:
        scores = self._scores(new)
        return (scores > 0).astype(int) if len(self.classes_) == 2 else scores.argmax(axis=1)

    def _class_probabilities(self, scores: Array) -> Array:
        pairs = zip(self.estimators_, scores.T, strict=True)
        odds = np.column_stack([member._probability(z) for member, z in pairs])
        underflown = odds.sum(axis=1) < np.finfo(float).tiny
        odds[underflown] = softmax(scores[underflown], axis=1)  # the logistic function's limit
        return odds / odds.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def class_members(model: Any) -> dict[Any, Any]:
    """By class label, the fit of each class against the rest; empty for a model that is a single fit."""
    if not (isinstance(model, TaskClassifier) and hasattr(model, "estimators_")):
        return {}
    return dict(zip(model.classes_.tolist(), model.estimators_, strict=True))


def against_rest(data: TaskData, code: int) -> TaskData:
    """One of many classes as +1, and the others as −1."""
    return replace(data, y=np.where(np.isnan(data.y), np.nan, 2.0 * (data.y == code) - 1))


def weigh_classes(data: TaskData, classes: Array, class_weight: Any) -> TaskData:
    """Fold class weights into the row weights. "balanced" is over all rows, or in each column of a wide Y."""
    if class_weight is None:
        return data
    is_wide = data.task is None
    data = _as_long(data) if is_wide else data
    observed = ~np.isnan(data.y)
    codes = np.where(observed, data.y > 0 if len(classes) == 2 else data.y, 0).astype(int)
    if isinstance(class_weight, Mapping):
        return replace(data, weights=data.weights * _given_weights(class_weight, classes)[codes])
    if class_weight != "balanced":
        raise ValueError(f"class_weight must be 'balanced' or a dict by class label, not {class_weight!r}.")
    column = np.asarray(data.task) if is_wide else np.zeros_like(codes)
    totals = np.zeros((data.n_tasks, len(classes)))
    np.add.at(totals, (column, codes), data.weights * observed)
    fair = totals.sum(axis=1) / np.maximum(np.count_nonzero(totals, axis=1), 1)
    factors = np.divide(fair[:, None], totals, out=np.ones_like(totals), where=totals > 0)
    return replace(data, weights=data.weights * factors[column, codes])


def _given_weights(class_weight: Mapping[Any, float], classes: Array) -> Array:
    labels = classes.tolist()
    strangers = [label for label in class_weight if label not in labels]
    if strangers and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {strangers[0]!r}, but the classes are {labels}.")
    weights = np.array([class_weight.get(label, 1.0) for label in labels], dtype=float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"Class weights must be finite and not negative, not {class_weight!r}.")
    return weights


def _as_long(data: TaskData) -> TaskData:
    """A row for each observed cell of a wide Y, since a cell's weight depends on its class."""
    rows, task = np.nonzero(~np.isnan(data.y))
    groups = rows if data.groups is None else data.groups[rows]
    return TaskData(data.X[rows], data.y[rows, task], task, data.weights[rows], data.labels, groups)
