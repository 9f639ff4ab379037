"""Comparing numbers, and getting them out of cvxpy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.errors import NotApplicable
from mtltoolbox.solvers.conic import solve_programme


def agree(first: Any, second: Any, tolerance: float = 1e-6) -> bool:
    """For numbers near one in size."""
    return bool(np.allclose(first, second, rtol=tolerance, atol=tolerance))


def least_value(expression: Callable[[Any], Any], at: Array) -> float:
    """A cvxpy expression at a point, minimised over any variables of its own; infinite outside its constraints."""
    import cvxpy as cp

    variable = cp.Variable(at.shape)
    programme: Any = cp.Problem(cp.Minimize(expression(variable)), [variable == at])
    try:
        solve_programme(programme, sum(at.shape))
    except NotApplicable:
        if programme.status not in cp.settings.INF_OR_UNB:
            raise
    return float(programme.value)
