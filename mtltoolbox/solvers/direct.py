"""Quadratic penalties: one linear system."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.csgraph import connected_components

from mtltoolbox.data.arrays import Array, quotient
from mtltoolbox.data.batched import kronecker_sum
from mtltoolbox.data.hessians import Grams, Hessian
from mtltoolbox.data.iterative import conjugate_gradients
from mtltoolbox.problem import Problem, State
from mtltoolbox.regularizers.grouping import membership
from mtltoolbox.regularizers.quadratic import QuadraticForm
from mtltoolbox.solvers.quadratic import QuadraticSolver

_MOST_COUPLED_UNKNOWNS = 1500


class Direct(QuadraticSolver):
    """The linear system of a quadratic penalty

    Each task's matrix is inverted, and Woodbury's identity adds shared means or subspaces. For graphs and wide data,
    that is the preconditioner of conjugate gradients.
    """

    def refusal(self, problem: Problem) -> str | None:
        if problem.is_convex and (problem.penalty.terms or len(problem.penalty.parts) > 1):
            return "the penalty is not one quadratic"
        return super().refusal(problem)

    def rank(self, problem: Problem) -> float:
        return 1.0

    def minimise(self, problem: Problem, start: State) -> Iterator[State]:
        point, form, strength = problem.point(start), problem.penalty.parts[0].quadratic, 2 * problem.alpha
        precondition, is_exact = _preconditioner(point.hessian, form, strength)

        def apply(W: Array) -> Array:
            image = form.apply(W)
            image *= strength
            image += point.hessian.apply(W)
            return image

        steps = conjugate_gradients(apply, -point.gradient - strength * form.apply(start.V), precondition)
        # An explicit inverse loses digits where a task is nearly singular, and a second step wins them back.
        while last := deque(islice(steps, 2 if is_exact else 5), maxlen=1):
            yield State(start.V + last[0][0])


def _preconditioner(hessian: Hessian, form: QuadraticForm, strength: float) -> tuple[Callable[[Array], Array], bool]:
    """An approximate inverse of the system, up to a factor, and whether it is exact."""
    shifts = strength * form.diagonal
    if isinstance(hessian, Grams):
        factor = np.sqrt(strength) * _low_rank_part(form)
        if factor.shape[1] == 0:
            return lambda R: hessian.solve(R, shifts), form.links is None
        if factor.shape[1] * hessian.shape[0] <= _MOST_COUPLED_UNKNOWNS:
            return _woodbury(hessian, shifts, factor), form.links is None
    if form.is_coupled:
        return lambda R: form.solve(R, hessian.typical / strength), False
    if hessian.can_factorise and (strength == 0 or hessian.is_reused):
        return lambda R: hessian.solve(R, shifts[0]), True
    scale = quotient(1.0, hessian.diagonal() + shifts)
    return lambda R: scale * R, False


def _low_rank_part(form: QuadraticForm) -> Array:
    """F such that Q is about diag − F·Fᵀ. For a graph, that is exact on the means of its connected components."""
    if form.links is None or form.subspaces:
        return form.factor
    count, components = connected_components(form.local, directed=False)
    if count > 20:
        return form.factor
    members = membership(components)
    degrees = members * (form.diagonal - form.ridge)[:, None]
    volumes = degrees.sum(axis=0)
    removed = np.maximum(volumes - form.couple(members.T).sum(axis=1), 0)
    return degrees * quotient(np.sqrt(removed), volumes)


def _woodbury(hessian: Grams, shifts: Array, factor: Array) -> Callable[[Array], Array]:
    """The inverse of W ↦ hessian(W) + W·(diag(shifts) − factor·factorᵀ)."""
    if len(hessian.matrices) == 1:  # in the one eigenbasis, each row has a small system of its own
        vectors, inverse_spectrum = hessian.spectrum[1], hessian.inverse_spectrum(shifts)
        systems = np.eye(factor.shape[1]) * (1 + 1e-12) - (factor.T * inverse_spectrum[:, None, :]) @ factor
        inverses = np.linalg.inv(systems)

        def correct(R: Array) -> Array:
            return vectors[0] @ (inverses @ (vectors[0].T @ R)[:, :, None])[:, :, 0]
    else:
        coupling = kronecker_sum(hessian.inverse(shifts).matrices, factor)
        system = cho_factor(np.eye(len(coupling)) * (1 + 1e-11) - coupling, check_finite=False)

        def correct(R: Array) -> Array:
            return cho_solve(system, R.ravel(), check_finite=False).reshape(R.shape)

    def precondition(R: Array) -> Array:
        solved = hessian.solve(R, shifts)
        return solved + hessian.solve(correct(solved @ factor) @ factor.T, shifts)

    return precondition
