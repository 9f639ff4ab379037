"""Preconditioned conjugate gradients, as an iterator over matrices."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.blas import daxpy

from mtltoolbox.data.arrays import Array, inner


def conjugate_gradients(
    apply: Callable[[Array], Array], B: Array, precondition: Callable[[Array], Array]
) -> Iterator[tuple[Array, Array]]:
    """Yield ever better solutions of apply(W) = B with their residuals, until rounding ends the progress.

    Both are updated in place.
    """
    solution, residual = np.zeros(B.shape), np.array(B, order="C")
    direction = np.array(precondition(residual), order="C")
    alignment = first_alignment = inner(residual, direction)
    while alignment > 1e-28 * first_alignment:
        image = apply(direction)
        if (curvature := inner(direction, image)) <= 0:
            return
        step = alignment / curvature
        daxpy(direction.ravel(), solution.ravel(), a=step)
        daxpy(image.ravel(), residual.ravel(), a=-step)
        yield solution, residual
        preconditioned = precondition(residual)
        alignment, previous = inner(residual, preconditioned), alignment
        direction *= alignment / previous
        direction += preconditioned
