"""A neural network with shared hidden layers and a linear head for each task."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from mtltoolbox import registry
from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.data.inputs import Columns
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.estimators.classifier import TaskClassifier
from mtltoolbox.estimators.linear import LinearPredictor
from mtltoolbox.estimators.regressor import TaskRegressor
from mtltoolbox.estimators.regularized import MultiTaskClassifier, MultiTaskRegressor
from mtltoolbox.estimators.settings import read_seed
from mtltoolbox.losses import Loss
from mtltoolbox.models.common import (
    LINEAR_PARTS,
    checked_loss,
    counted,
    dense,
    is_for_classes,
    standardized,
    target_origins,
)
from mtltoolbox.models.network import Network, activations, train
from mtltoolbox.regularizers import Structure
from mtltoolbox.tuning.folds import make_folds


def shared_layers(
    hidden: Any = (64, 16),
    *,
    max_iter: int = 200,
    cv: Any = 5,
    loss: str | Loss = "squared",
    task: Any = None,
    columns: Columns | None = None,
    unknown_task: str = "error",
    random_state: Any = 0,
) -> TaskEstimator:
    """f_t(x) = w_tᵀφ(x) + b_t, where φ is a network with tanh layers of the widths in `hidden`

    All tasks are linear in the same few non-linear features. The first fold of `cv` stops the training early; the heads
    are then fitted on all rows, pulled towards their mean.

    Source: Caruana 1997.
    """
    model = SharedLayersClassifier if is_for_classes(loss) else SharedLayersRegressor
    shared = {"task": task, "columns": columns, "unknown_task": unknown_task, "random_state": random_state}
    return model(hidden, max_iter=max_iter, cv=cv, loss=loss, **shared)


class _SharedLayers(TaskEstimator):
    layers_: list[Array]
    centre_: Array
    feature_scale_: Array

    def __init__(
        self,
        hidden: Any = (64, 16),
        *,
        max_iter: int = 200,
        cv: Any = 5,
        loss: str | Loss = "squared",
        task: Any = None,
        columns: Columns | None = None,
        unknown_task: str = "error",
        random_state: Any = 0,
    ) -> None:
        self.hidden = hidden
        self.max_iter = max_iter
        self.cv = cv
        self.loss = loss
        self.task = task
        self.columns = columns
        self.unknown_task = unknown_task
        self.random_state = random_state

    def _fit(self, data: TaskData) -> None:
        classify, seed, widths = is_classifier(self), read_seed(self.random_state), self._widths()
        if not isinstance(self.max_iter, Integral) or self.max_iter < 1:
            raise ValueError(f"max_iter must be a whole number of at least 1, not {self.max_iter!r}.")
        loss = checked_loss(self, classify)
        data = counted(data)
        training = standardized(data, loss, "shared_layers")
        scaling = training.scaling
        self.centre_, self.feature_scale_ = scaling.centre, scaling.features
        by_target = slice(None) if data.task is None else data.task
        origins = target_origins(training.sample.targets, data) * loss.scales_target
        scaled = replace(data, X=self._scaled(data.X), y=data.y / scaling.targets[by_target] - origins[by_target])
        folds = make_folds(data, self.cv, classes=classify, random_state=seed)
        random = np.random.default_rng(seed)
        network = Network([data.n_features, *widths], data.n_tasks, random)
        fitted, held_out = (scaled.take(rows) for rows in folds[0]) if folds else (scaled, scaled)
        self.validation_losses_ = train(network, training.setup.loss, (fitted, held_out), self.max_iter, random)
        self.n_iter_ = len(self.validation_losses_)
        self.layers_ = [layer.copy() for layer in network.layers]
        regularized = MultiTaskClassifier if classify else MultiTaskRegressor
        self._fit_heads(data, regularized(registry.get_regularizer("mean", ridge=0.01), loss=loss, cv=folds))

    def _fit_heads(self, data: TaskData, heads: MultiTaskRegressor | MultiTaskClassifier) -> None:
        features = self._features(data.X)
        names = tuple(f"unit_{number}" for number in range(features.shape[1]))
        heads._fit(replace(data, X=features, labels=replace(data.labels, features=names, columns=names)))
        self.loss_ = heads.loss_
        self.heads_ = {name: getattr(heads, name) for name in LINEAR_PARTS}
        self.structure_ = Structure({"heads": pd.DataFrame(heads.coef_, index=data.labels.tasks, columns=names)})

    def _decision(self, X: Matrix, task: Array | None) -> Array:
        heads = LinearPredictor()
        heads.__dict__.update(self.heads_)
        return heads._decision(self._features(X), task)

    def _features(self, X: Matrix) -> Array:
        return activations(self.layers_, self._scaled(X))[-1]

    def _scaled(self, X: Matrix) -> Array:
        return (dense(X) - self.centre_) / self.feature_scale_

    def _widths(self) -> list[int]:
        widths = list(np.atleast_1d(self.hidden))
        if not widths or not all(isinstance(width, Integral) and int(width) > 0 for width in widths):
            raise ValueError(f"hidden must be the widths of one or more layers, such as (64, 16), not {self.hidden!r}.")
        return widths


class SharedLayersRegressor(_SharedLayers, TaskRegressor):
    """The regressor behind `get_model("shared_layers")`."""

    def _response(self, z: Array) -> Array:
        return self.loss_.response(z)


class SharedLayersClassifier(_SharedLayers, TaskClassifier):
    """The classifier behind `get_model("shared_layers", loss="logistic")`."""

    def _probability(self, z: Array) -> Array:
        return self.loss_.response(z)
