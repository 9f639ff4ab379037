"""The scale of alpha that the data suggest."""

from dataclasses import replace

import numpy as np

from mtltoolbox.data.arrays import inner
from mtltoolbox.problem.fit import steepest_descent
from mtltoolbox.problem.free import FreeDirections
from mtltoolbox.problem.problem import Problem, State
from mtltoolbox.regularizers import Factorized, LearnedStructure


def alpha_max(problem: Problem) -> float | None:
    """The least alpha at which a norm makes the model zero; None for other regularizers."""
    if not problem.is_convex or not problem.penalty.terms:
        return None
    point = FreeDirections(problem.fit, problem.penalty.null_space).minimise(problem.fit.null)
    top = point and problem.penalty.dual_norm(-point.gradient)
    # Where the free directions explain all that can be explained, what is left is rounding error.
    return top if top and top > 1e-10 * float(np.abs(problem.fit.null.gradient).max()) else None


def typical_alpha(problem: Problem) -> float:
    """An alpha at which a first guess of W costs about as much as it gains."""
    regularizer, null = problem.regularizer, problem.fit.null
    if isinstance(regularizer, Factorized):
        factors = regularizer.starts(problem.context)[0]
        fixed, free = regularizer.fixed_and_free(factors)
        null = problem.fit.at(fixed.W)
        # The pilot is shrunk, and a facet's cost grows as its size to the power 2/3.
        stretch = max(-inner(null.gradient, free.W), 0) / max(inner(free.W, null.hessian.apply(free.W)), 1e-300)
        W, cost = stretch * free.W, stretch ** (2 / 3) * (regularizer.value(factors) - regularizer.value(fixed))
    elif isinstance(regularizer, LearnedStructure):
        W = steepest_descent(null)
        structure = regularizer.refine(W, regularizer.starts(problem.context)[0])
        cost = problem.penalty_value(State(W, learned=structure))
    else:
        W, penalty = steepest_descent(null), problem.penalty
        parts = [
            replace(part, terms=tuple(t for t in part.terms if not t.function.is_constraint)) for part in penalty.parts
        ]
        cost = replace(penalty, parts=tuple(parts)).value(penalty.pull(W))
    gain = -inner(null.gradient, W)
    return gain / cost if gain > 0 and 1e-9 * inner(W, W) < cost < np.inf else null.hessian.typical
