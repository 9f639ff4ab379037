"""The scikit-learn front that every model shares: any layout in, the same layout out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.inputs import Columns, Encoded, Schema, read
from mtltoolbox.data.tasks import TaskData


class TaskEstimator(BaseEstimator):
    """Reads the input, so that a model sees only `TaskData`.

    A model derives from `TaskRegressor` or `TaskClassifier`, sets `task`, `columns` and `unknown_task` in its
    `__init__`, and gives `_fit` and `_decision`. `LinearPredictor` has the `_decision` of a linear model.
    """

    task: Any
    columns: Columns | None
    unknown_task: str

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit a long table (X holds the `task` column), a wide Y, or a list or dict with an entry a task.

        NaN in y is unobserved. Rows that share a label in `groups` stay together in any inner split.
        """
        with self._all_or_nothing():
            self._fit_encoded(self._read(X, y, sample_weight, groups))
        return self

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails or is interrupted leaves the model as it was, and not new labels on old coefficients."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _fit(self, data: TaskData) -> None:
        raise NotImplementedError

    def _decision(self, X: Matrix, task: Array | None) -> Array:
        """Each row's score in its task, where −1 is an unknown task; n × T if `task` is None."""
        raise NotImplementedError

    def _fit_encoded(self, data: TaskData) -> None:
        """Fit data that `schema_` has encoded."""
        self._fit(data)

    def _read(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> TaskData:
        if self.unknown_task not in ("error", "population"):
            raise ValueError(f"unknown_task must be 'error' or 'population', not {self.unknown_task!r}.")
        data, schema = read(
            X, y, sample_weight, groups, task=self.task, columns=self._columns(), classify=is_classifier(self)
        )
        self._adopt(schema)
        return data

    def _columns(self) -> Columns | None:
        return self.columns

    def _adopt(self, schema: Schema) -> None:
        """Set every attribute that follows from the schema."""
        labels = schema.labels
        self.schema_ = schema
        self.tasks_ = labels.tasks
        self.feature_names_ = np.array(labels.features, dtype=object)
        self.n_features_in_ = len(schema.columns)
        if schema.named:
            self.feature_names_in_ = np.array(schema.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if schema.classes is not None:
            self.classes_ = schema.classes

    def _encode(self, X: Any) -> Encoded:
        check_is_fitted(self, "schema_")
        return self.schema_.encode(X, self.unknown_task)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = isinstance(self.columns, Columns) and self.columns.impute
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags
