"""Proximal Newton steps (Lee, Sun & Saunders 2014): any smooth loss as a series of least-squares problems."""

from collections.abc import Iterator
from dataclasses import replace

from mtltoolbox.problem import Problem, State
from mtltoolbox.problem.least_squares import LeastSquares
from mtltoolbox.solvers.base import Iteration
from mtltoolbox.solvers.driver import solve_subproblem


def proximal_newton(problem: Problem, state: State, minimise: Iteration) -> Iterator[State]:
    forcing, failures = 0.03, 0
    while failures < 4:
        objective, _, error = problem.assess(state)
        error = min(error, abs(objective))
        enough = max(forcing * error, 0.3 * problem.tolerance(objective)) * 0.03**failures
        model = problem.subproblem(LeastSquares.around(problem.point(state)), enough)
        stepped = _line_search(problem, state, solve_subproblem(model, minimise, state))
        if stepped is None:
            failures += 1
            continue
        # Ask more of the models as they prove accurate, which keeps the convergence superlinear.
        forcing = max(min(0.03, (problem.assess(stepped).error / max(error, 1e-300)) ** 1.5), 1e-4)
        state, failures = stepped, 0
        yield state


def _line_search(problem: Problem, state: State, proposal: State) -> State | None:
    objective, _, error = problem.assess(state)
    full = replace(proposal, residual=None)
    if problem.assess(full).gap is None and proposal.residual is not None:
        full = replace(proposal, residual=proposal.residual + abs(objective - problem.objective(full)))
    reached = problem.assess(full)
    # Close to the optimum the objective is too flat to judge by, while the error still tells.
    if reached.objective < objective or (reached.error < error and reached.objective < objective + 0.01 * error):
        return full
    for halvings in range(1, 25):
        damped = State(state.V + 0.5**halvings * (proposal.V - state.V), proposal.multipliers, memory=proposal.memory)
        if problem.objective(damped) < objective - 1e-15 * abs(objective):
            return damped
    return None
