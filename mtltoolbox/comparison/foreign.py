"""Any scikit-learn estimator as a multi-task method."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit, softmax
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.inputs import Columns, Encoded
from mtltoolbox.data.inputs.features import MOST_DENSE_DUMMIES
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.errors import NotApplicable
from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.estimators.classifier import TaskClassifier
from mtltoolbox.estimators.regressor import TaskRegressor
from mtltoolbox.tuning.folds import make_folds

EPSILON = np.finfo(float).eps


class _Foreign(TaskEstimator):
    """Hands the estimator numeric features and, after them, the task: as one category if it has
    `categorical_features`, otherwise one-hot. A wide Y gets a model for each column, unless it is a
    regression without holes and the estimator takes many targets at once.
    """

    def __init__(
        self, estimator: Any, *, task: Any = None, columns: Columns | None = None, unknown_task: str = "error"
    ) -> None:
        self.estimator = estimator
        self.task = task
        self.columns = columns
        self.unknown_task = unknown_task

    def _fit_encoded(self, data: TaskData) -> None:
        observed = ~np.isnan(data.y)
        many_at_once = not is_classifier(self) and get_tags(self.estimator).target_tags.multi_output
        if data.task is not None:
            parts = [data.take(np.flatnonzero(observed))]
        elif many_at_once and observed.all():
            parts = [data]
        else:
            parts = [replace(data, y=data.y[:, at]).take(np.flatnonzero(rows)) for at, rows in enumerate(observed.T)]
        self.task_is_category_ = data.task is not None and self._takes_categories(data)
        self.task_shares_ = None if data.task is None else self._shares(parts[0])
        self.models_ = [self._fit_model(part) for part in parts]

    def _decision(self, X: Matrix, task: Array | None) -> Array:
        outputs = [self._output(model, self._with_task(X, task)) for model in self.models_]
        return np.column_stack(outputs) if task is None else outputs[0]

    def _output(self, model: Any, X: Matrix) -> Array:
        return model.predict(X)

    def _fit_model(self, data: TaskData) -> Any:
        model = clone(self.estimator)
        if self.task_is_category_:
            model.set_params(categorical_features=[data.n_features])
        tuned = model.steps[-1][1] if hasattr(model, "steps") else model
        if data.groups is not None and isinstance(getattr(tuned, "cv", "absent"), Integral | None):
            # The estimator's own folds would put a subject on both sides.
            strata = data if data.task is not None else replace(data, y=data.y.reshape(data.n_rows, -1))
            tuned.set_params(cv=make_folds(strata, tuned.cv or 5, classes=is_classifier(self), random_state=0))
        y = data.y
        if is_classifier(self):
            y = (y > 0 if len(self.classes_) == 2 else y).astype(int)
        weights = {} if (data.weights == 1).all() else {_weight_parameter(model): data.weights}
        return model.fit(self._with_task(data.X, data.task), y, **weights)

    def _takes_categories(self, data: TaskData) -> bool:
        unset = getattr(self.estimator, "categorical_features", "absent")
        fits = data.n_tasks <= getattr(self.estimator, "max_bins", 0) and not sparse.issparse(data.X)
        return fits and (unset is None or (isinstance(unset, str) and unset == "from_dtype"))

    def _shares(self, data: TaskData) -> Array:
        return np.bincount(np.asarray(data.task), data.weights, data.n_tasks) / data.weights.sum()

    def _with_task(self, X: Matrix, task: Array | None) -> Matrix:
        if task is None or self.task_shares_ is None:
            return X
        if self.task_is_category_:
            return np.column_stack([X, np.where(task < 0, np.nan, task)])
        n_tasks = len(self.task_shares_)
        # An unknown task, whose code is −1, gets the last pattern: the average of the fitted rows.
        dummies = sparse.vstack([sparse.eye_array(n_tasks), sparse.csr_array(self.task_shares_[None])], "csr")[task]
        if not sparse.issparse(X) and len(task) * n_tasks <= MOST_DENSE_DUMMIES:
            return np.hstack([X, dummies.toarray()])
        joined = sparse.hstack([sparse.csr_array(X), dummies], "csr")
        # Most of scikit-learn's solvers refuse 64-bit indices, and this constructor narrows them.
        return sparse.csr_matrix((joined.data, joined.indices, joined.indptr), shape=joined.shape)


class ForeignRegressor(_Foreign, TaskRegressor):
    """A scikit-learn regressor that takes every layout of multi-task data; `models_` holds its fits."""


class ForeignClassifier(_Foreign, TaskClassifier):
    """A scikit-learn classifier that takes every layout of multi-task data; `models_` holds its fits."""

    def _has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def _scores(self, new: Encoded) -> Array:
        return self._decision(new.X, new.task)

    def _class_probabilities(self, scores: Array) -> Array:
        return softmax(scores, axis=1)

    def _output(self, model: Any, X: Matrix) -> Array:
        """Scores that give the estimator's own probabilities back, if it has any."""
        binary = len(self.classes_) == 2
        if self._has_probabilities():
            chances = np.zeros((X.shape[0], len(self.classes_)))
            chances[:, model.classes_] = model.predict_proba(X)
            chances = np.clip(chances, np.finfo(float).tiny, 1 - EPSILON)
            return logit(chances[:, 1]) if binary else np.log(chances)
        if hasattr(model, "decision_function"):
            return model.decision_function(X)
        codes = model.predict(X)
        return 2.0 * codes - 1 if binary else np.eye(len(self.classes_))[codes]


def _weight_parameter(model: Any) -> str:
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if hasattr(model, "estimator"):  # a search passes its keywords on
        return _weight_parameter(model.estimator)
    raise NotApplicable(f"{type(model).__name__} takes no sample weights.")
