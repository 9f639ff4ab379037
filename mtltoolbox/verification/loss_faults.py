"""What is wrong with a loss, found by holding its methods against each other."""

from collections.abc import Iterator

import numpy as np

from mtltoolbox.component import implements
from mtltoolbox.data.arrays import Array
from mtltoolbox.data.designs import task_design
from mtltoolbox.data.rows import Rows
from mtltoolbox.losses import Loss
from mtltoolbox.verification.examples import targets
from mtltoolbox.verification.numbers import agree, least_value


def loss_faults(loss: Loss) -> list[str]:
    rng = np.random.default_rng(0)
    z = rng.normal(size=24) * np.tile([0.1, 1.0, 3.0], 8)
    y = targets(loss, rng.normal(size=24), rng)
    bound = loss.bind(Rows(task_design(np.ones((24, 1)), np.array([0, 10, 24])), y, np.ones(24)))
    y.flags.writeable = z.flags.writeable = False
    faults = list(_shape_faults(bound, y, z)) or [*_derivative_faults(bound, y, z), *_formula_faults(bound, y, z)]
    return [f"The loss {loss.name}: {fault}" for fault in faults]


def _shape_faults(loss: Loss, y: Array, z: Array) -> Iterator[str]:
    for method in ("value", "derivative", "curvature"):
        result = getattr(loss, method)(y, z)
        if np.shape(result) != z.shape or not np.isfinite(result).all():
            yield f"{method} must return one finite number for each row."


def _derivative_faults(loss: Loss, y: Array, z: Array) -> Iterator[str]:
    derivative = loss.derivative(y, z)
    slopes = np.array([np.sum(loss.value(y, z + h) - loss.value(y, z - h)) / 2e-6 for h in 1e-6 * np.eye(len(z))])
    if not agree(derivative, slopes, 1e-5):
        row = np.abs(derivative - slopes).argmax()
        yield (
            f"the derivative is not the gradient of the value. At y = {y[row]:.4g} and z = {z[row]:.4g} it is "
            f"{derivative[row]:.6g}, but finite differences give {slopes[row]:.6g}."
        )
        return
    moves = np.random.default_rng(1).normal(size=(20, len(z))) * np.geomspace(0.01, 3, 20)[:, None]
    if any(np.sum(loss.value(y, z + move) - loss.value(y, z)) < derivative @ move - 1e-9 for move in moves):
        yield "it is not convex in z, as the value falls below its tangent."
    if (loss.curvature(y, z) <= 0).any():
        yield "the curvature must be positive; give a small stand-in where the second derivative is zero."
    if not agree(loss.derivatives(y, z), (derivative, loss.curvature(y, z))):
        yield "derivatives disagrees with derivative and curvature."
    if implements(loss, "conjugate"):
        expected = np.sum(derivative * z - loss.value(y, z))
        if not agree(found := np.sum(loss.conjugate(y, derivative)), expected):
            yield f"the conjugate at u = derivative adds up to {found:.6g}, but u·z − value to {expected:.6g}."


def _formula_faults(loss: Loss, y: Array, z: Array) -> Iterator[str]:
    import cvxpy as cp

    value = loss.value(y, z)
    if implements(loss, "cvxpy"):
        if not cp.sum(loss.cvxpy(y, cp.Variable(len(z)))).is_convex():
            yield "the cvxpy expression is not convex by cvxpy's rules (DCP)."
        elif not agree(found := least_value(lambda at: cp.sum(loss.cvxpy(y, at)), z), value.sum()):
            yield f"the cvxpy expression disagrees with the value: it gives {found:.6g}, and value {value.sum():.6g}."
    if loss.is_squared and not agree(value, (y - z) ** 2 / 2):
        yield "it declares is_squared, but is not ½(y − z)²."
    if loss.for_classes and (np.abs(loss.response(z) - 0.5) > 0.5).any():
        yield "it declares for_classes, but its response is not a probability."
