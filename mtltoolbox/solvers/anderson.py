"""Anderson acceleration (Anderson 1965) of a fixed-point iteration."""

import numpy as np
from scipy.linalg.lapack import dposv

from mtltoolbox.data.arrays import Array


def extrapolate(iterates: Array) -> Array | None:
    """The affine mix of successive iterates whose steps come closest to cancelling."""
    flat = iterates.reshape(len(iterates), -1)
    steps = flat[1:] - flat[:-1]
    weights = _solve(steps @ steps.T, np.ones(len(steps)))
    if weights is None or not weights.sum() > 0:
        return None
    return (weights / weights.sum() @ flat[1:]).reshape(iterates.shape[1:])


class Anderson:
    """Proposes each next point from the last few, and takes a proposal back if the step from it is longer."""

    def __init__(self, weights: Array, size: int, depth: int = 10) -> None:
        self.image_changes, self.step_changes = np.empty((depth, size)), np.empty((depth, size))
        self.products, self.alignments = np.zeros((depth, depth)), np.zeros(depth)
        self.reset(weights)

    def reset(self, weights: Array | None = None) -> None:
        """Forget the past. Steps are measured with their columns times `weights`."""
        if weights is not None:
            self.weights = weights if np.ptp(weights) else None
        self.count = 0
        self.last: tuple[Array, Array, float] | None = None

    def advance(self, point: Array, step: Array) -> Array:
        """The next point, given that the plain iteration would go to point + step."""
        image, step = (point + step).ravel(), (step if self.weights is None else step * self.weights).ravel()
        length, last = float(step @ step), self.last
        if last and self.count and length > last[2]:
            self.reset()
            return last[0].reshape(point.shape)
        self.last = image, step, length
        if last is None:
            return image.reshape(point.shape)
        slot = self.count % len(self.products)
        self.count += 1
        used = min(self.count, len(self.products))
        np.subtract(image, last[0], out=self.image_changes[slot])
        np.subtract(step, last[1], out=self.step_changes[slot])
        changes = self.step_changes[:used]
        self.products[slot, :used] = self.products[:used, slot] = changes @ changes[slot]
        # The step differs from the last by the newest change, so the older products with it need no pass of their own.
        self.alignments[:used] += self.products[slot, :used]
        self.alignments[slot] = changes[slot] @ step
        weights = _solve(self.products[:used, :used].copy(), self.alignments[:used], 1e-12 * length)
        if weights is None:
            self.reset()
            return image.reshape(point.shape)
        return (image - weights @ self.image_changes[:used]).reshape(point.shape)


def _solve(products: Array, right: Array, floor: float = 0.0) -> Array | None:
    diagonal = products.ravel()[:: len(products) + 1]
    diagonal *= 1 + 1e-10
    diagonal += floor
    _, solution, failed = dposv(products, right)
    return None if failed or not np.isfinite(solution.sum()) else solution
