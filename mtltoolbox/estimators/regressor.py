"""What every regressor shares."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs import Encoded
from mtltoolbox.data.inputs.targets import read_weights
from mtltoolbox.estimators.base import TaskEstimator


class TaskRegressor(RegressorMixin, TaskEstimator):
    def predict(self, X: Any) -> Any:
        """A value for each row of a long table, n × T for a wide Y, or a list or dict if X is one."""
        new = self._encode(X)
        return new.rows.restore(self._predict(new))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the observed targets: over all rows, or its mean over the columns of a wide Y."""
        new = self._encode(X)
        truth = self.schema_.read_targets(new.rows, y).numbers(self.schema_.features.missing)
        predicted = self._predict(new).reshape(truth.shape)
        weights = read_weights(new.rows, sample_weight)
        observed = ~np.isnan(truth) & (weights > 0)[:, None]
        scores = [
            r2_score(truth[rows, at], predicted[rows, at], sample_weight=weights[rows])
            for at, rows in enumerate(observed.T)
            if rows.sum() > 1
        ]
        return float(np.mean(scores)) if scores else np.nan

    def _response(self, z: Array) -> Array:
        """The prediction that belongs to a score."""
        return z

    def _predict(self, new: Encoded) -> Array:
        return self._response(self._decision(new.X, new.task))
