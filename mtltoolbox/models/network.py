"""Shared tanh layers with a head for each task, trained by Adam with early stopping."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.losses import Loss
from mtltoolbox.models.common import with_ones

_BATCH = 256
_RATE = 0.01
#: Ridge penalties on the layers, and on a head's difference from the shared head, in rows' worth of loss.
_LAYER_RIDGE, _HEAD_RIDGE = 0.3, 3.0
#: The held-out loss is checked after every so many steps, and training ends after so many checks with no gain.
_LEAST_STEPS, _PATIENCE = 25, 15


class Network:
    """Every array is a view of `parameters`. A layer's last row, and a head's last entry, is its bias."""

    def __init__(self, widths: list[int], n_tasks: int, random: np.random.Generator) -> None:
        shapes = [*((inputs + 1, outputs) for inputs, outputs in pairwise(widths)), (1 + n_tasks, widths[-1] + 1)]
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        self.parameters = np.zeros(ends[-1])
        parts = np.split(self.parameters, ends[:-1])
        *self.layers, heads = (part.reshape(shape) for part, shape in zip(parts, shapes, strict=True))
        self.shared_head, self.own_heads = heads[0], heads[1:]
        for layer in self.layers:
            layer[:] = random.normal(scale=len(layer) ** -0.5, size=layer.shape)
        self.ridge = np.full(ends[-1], _LAYER_RIDGE)
        self.ridge[-self.own_heads.size :] = _HEAD_RIDGE

    def mean_loss(self, loss: Loss, data: TaskData) -> float:
        y, weights = _targets(data)
        scores = self._scores(with_ones(activations(self.layers, data.X)[-1]), data.task)
        return float(np.vdot(weights, loss.value(y, scores)) / weights.sum())

    def gradient(self, loss: Loss, data: TaskData) -> Array:
        """Of the summed loss, in `parameters`."""
        y, weights = _targets(data)
        values = activations(self.layers, data.X)
        features = with_ones(values[-1])
        slopes = weights * loss.derivative(y, self._scores(features, data.task))
        if data.task is not None:  # as for a wide Y: a row for each row, and a column for each task
            slopes = sparse.csr_array((slopes, data.task, np.arange(data.n_rows + 1)), (data.n_rows, data.n_tasks))
        in_heads = slopes.T @ features
        parts, back = [in_heads, in_heads.sum(axis=0)], slopes @ (self.shared_head + self.own_heads)
        for layer, (inputs, outputs) in reversed(list(zip(self.layers, pairwise(values), strict=True))):
            back = back[:, :-1] * (1 - outputs**2)
            parts.append(with_ones(inputs).T @ back)
            back = back @ layer.T
        return np.concatenate([part.ravel() for part in reversed(parts)])

    def _scores(self, features: Array, task: Array | None) -> Array:
        if task is None:
            return features @ (self.shared_head + self.own_heads).T
        return np.einsum("ij,ij->i", features, self.shared_head + self.own_heads[task])


def activations(layers: list[Array], X: Array) -> list[Array]:
    """X, and the output of each layer."""
    values = [X]
    for layer in layers:
        values.append(np.tanh(values[-1] @ layer[:-1] + layer[-1]))
    return values


def train(
    network: Network, loss: Loss, split: tuple[TaskData, TaskData], max_iter: int, random: np.random.Generator
) -> Array:
    """Fit the first part, and leave the network where the second part's loss was least. Returns those losses."""
    fitted, held_out = split
    parameters, total = network.parameters, _targets(fitted)[1].sum()
    rows = np.flatnonzero(_targets(fitted)[1].reshape(fitted.n_rows, -1).any(axis=1))
    n_batches = -(-len(rows) // _BATCH)
    first, second, best = np.zeros_like(parameters), np.zeros_like(parameters), parameters.copy()
    losses: list[float] = []
    steps = 0
    while len(losses) < max_iter and (not losses or len(losses) - np.argmin(losses) <= _PATIENCE):
        epochs = [np.array_split(random.permutation(rows), n_batches) for _ in range(-(-_LEAST_STEPS // n_batches))]
        for batch in [batch for epoch in epochs for batch in epoch][: 8 * _LEAST_STEPS]:
            gradient = (n_batches * network.gradient(loss, fitted.take(batch)) + network.ridge * parameters) / total
            steps += 1
            first += 0.1 * (gradient - first)
            second += 0.001 * (gradient**2 - second)
            parameters -= _RATE * first / (1 - 0.9**steps) / (np.sqrt(second / (1 - 0.999**steps)) + 1e-4)
        losses.append(network.mean_loss(loss, held_out))
        if losses[-1] <= min(losses):
            best = parameters.copy()
    parameters[:] = best
    return np.array(losses)


def _targets(data: TaskData) -> tuple[Array, Array]:
    """y with its holes filled by a value that every loss takes, and weights that are zero there."""
    observed = ~np.isnan(data.y)
    return np.where(observed, data.y, 1.0), (observed.T * data.weights).T
