"""A different loss for each task."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.designs import task_design
from mtltoolbox.data.rows import Rows
from mtltoolbox.losses.base import Loss


class ByTask(Loss):
    """Task t has the loss `losses[kinds[t]]`. A task with a loss for classes has targets 0 and 1, or ±1."""

    is_uniform = False
    _bound: list[tuple[Loss, Array]]

    def __init__(self, losses: Sequence[Loss], kinds: Array) -> None:
        self.losses = losses
        self.kinds = kinds

    def scaled_tasks(self, n_tasks: int) -> Array:
        return np.array([loss.scales_target for loss in self.losses])[self.kinds]

    def signed(self, y: Array, task: Array) -> Array:
        """The targets, with classes as ±1."""
        is_class = np.array([loss.for_classes for loss in self.losses])[self.kinds][task]
        if len(odd := y[is_class & ~np.isnan(y) & ~np.isin(y, (-1, 0, 1))]):
            raise ValueError(f"A task with a loss for classes needs targets 0 and 1, or ±1, but has {odd[0]:g}.")
        return np.where(is_class & (y == 0), -1.0, y)

    def bind(self, rows: Rows) -> Loss:
        bound, sizes = ByTask(self.losses, self.kinds), rows.design.sizes
        bound._bound = []
        for kind, loss in enumerate(self.losses):
            own = np.flatnonzero(rows.design.to_rows(self.kinds == kind))
            design = task_design(np.zeros((len(own), 1)), np.append(0, sizes[self.kinds == kind].cumsum()))
            bound._bound.append((loss.bind(Rows(design, rows.y[own], rows.weights[own])), own))
        return bound

    def value(self, y: Array, z: Array) -> Array:
        return self._gather(lambda loss, own: loss.value(y[own], z[own]), len(y))

    def derivative(self, y: Array, z: Array) -> Array:
        return self._gather(lambda loss, own: loss.derivative(y[own], z[own]), len(y))

    def curvature(self, y: Array, z: Array) -> Array:
        return self._gather(lambda loss, own: loss.curvature(y[own], z[own]), len(y))

    def conjugate(self, y: Array, u: Array) -> Array:
        return self._gather(lambda loss, own: loss.conjugate(y[own], u[own]), len(y))

    @property
    def members(self) -> Sequence[Loss]:
        return self.losses

    def cvxpy(self, y: Array, z: Any) -> Any:
        import cvxpy as cp

        places = np.argsort(np.concatenate([own for _, own in self._bound]))
        return cp.hstack([loss.cvxpy(y[own], z[own]) for loss, own in self._bound])[places]

    def task_response(self, z: Array, task: Array) -> Array:
        kinds = self.kinds[task]
        return np.select(
            [kinds == kind for kind in range(len(self.losses))], [loss.response(z) for loss in self.losses]
        )

    def lacks_minimum(self, mean: Array) -> Array:
        return np.array([loss.lacks_minimum(mean) for loss in self.losses])[self.kinds, np.arange(len(mean))]

    def pseudo_rows(self, z: Array) -> tuple[Array, Array]:
        targets, weights = np.ones((len(z), 2)), np.zeros((len(z), 2))
        for kind, loss in enumerate(self.losses):
            own = self.kinds == kind
            own_targets, own_weights = loss.pseudo_rows(z[own])
            targets[own], weights[own, : own_weights.shape[1]] = own_targets, own_weights
        return targets, weights

    def _gather(self, compute: Callable[[Loss, Array], Array], n_rows: int) -> Array:
        values = np.empty(n_rows)
        for loss, own in self._bound:
            values[own] = compute(loss, own)
        return values
