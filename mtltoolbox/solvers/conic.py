"""cvxpy: slow, general, and independent of the other solvers."""

import warnings
from collections.abc import Iterator
from typing import Any

from mtltoolbox.component import implements
from mtltoolbox.errors import NotApplicable
from mtltoolbox.problem import Problem, State
from mtltoolbox.solvers.base import Solver

_MOST_UNKNOWNS = 20_000
#: The side of the largest semidefinite block that SCS gets, and that the more accurate Clarabel gets.
_MOST_SIDE, _CLARABEL_SIDE = 600, 40


class Cvxpy(Solver):
    """The objective written in cvxpy, solved by Clarabel, or by SCS for large spectral penalties

    `solver="auto"` leaves it alone unless a regularizer has nothing but a cvxpy expression.
    """

    def refusal(self, problem: Problem) -> str | None:
        if not problem.is_convex:
            return "the regularizer is not convex"
        if problem.fit.shape[0] * problem.penalty.width > _MOST_UNKNOWNS:
            return f"W has more than {_MOST_UNKNOWNS:,} entries"
        for _, term in problem.penalty.terms:
            if not implements(term.function, "cvxpy"):
                return f"{term.function.name} has no cvxpy expression"
        try:
            programme = _programme(problem)[1]
        except NotApplicable as reason:
            return str(reason)
        if _is_spectral(programme) and sum(problem.fit.shape) > _MOST_SIDE:
            return f"a spectral penalty is limited to d + T ≤ {_MOST_SIDE}"
        return None

    def rank(self, problem: Problem) -> float:
        return float("inf")

    def iterate(self, problem: Problem, start: State) -> Iterator[State]:
        yield conic_optimum(problem)[0]


def conic_optimum(problem: Problem) -> tuple[State, float]:
    """cvxpy's minimiser, and the objective as cvxpy itself evaluates it."""
    V, programme = _programme(problem)
    is_final = solve_programme(programme, sum(problem.fit.shape))
    solution = V.value.copy()
    for columns, term in problem.penalty.terms:  # it meets constraints only to its tolerance
        if term.function.is_constraint and term.operator is None and implements(term.function, "prox"):
            solution[:, columns] = term.prox(solution[:, columns], 1.0)
    return State(solution, is_final=is_final), float(programme.value)


def solve_programme(programme: Any, side: int) -> bool:
    """Solve a cvxpy problem as accurately as its solver can, and say whether it reached an optimum.

    `side` is d + T, the size of a spectral penalty's semidefinite block.
    """
    import cvxpy as cp

    clarabel = {"solver": "CLARABEL", "tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}
    # At these tolerances Clarabel often stalls just short; what it then accepts is still accurate.
    clarabel |= {"reduced_tol_gap_abs": 1e-7, "reduced_tol_gap_rel": 1e-7, "reduced_tol_feas": 1e-7}
    scs = {"solver": "SCS", "eps": 1e-8, "max_iters": 50_000}
    attempts = [scs] if _is_spectral(programme) and side > _CLARABEL_SIDE else [clarabel, scs]
    for options in attempts:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            warnings.filterwarnings("ignore", r"pnorm with .* \(error: 0\.00e\+00\)")
            try:
                programme.solve(**options)
            except cp.SolverError:
                continue
        if programme.status == cp.OPTIMAL or (options is clarabel and programme.status == cp.OPTIMAL_INACCURATE):
            return True
    if programme.status not in cp.settings.SOLUTION_PRESENT:
        raise NotApplicable(f"cvxpy could not solve this problem: its status is {programme.status}.")
    return False


def _programme(problem: Problem) -> tuple[Any, Any]:
    import cvxpy as cp

    penalty = problem.penalty
    V = cp.Variable((problem.fit.shape[0], penalty.width))
    W = V if len(penalty.parts) == 1 else V @ penalty.loading
    return V, cp.Problem(cp.Minimize(problem.fit.cvxpy(W) + (problem.alpha or 1.0) * penalty.cvxpy(V)))


def _is_spectral(programme: Any) -> bool:
    spectral = ("normNuc", "MatrixFrac", "sigma_max", "lambda_max", "lambda_sum_largest", "log_det")
    pending = [programme.objective.expr]
    while pending:
        node = pending.pop()
        if type(node).__name__ in spectral:
            return True
        pending += node.args
    return False
