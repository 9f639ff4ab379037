"""The base of solvers that only need to handle least squares: other losses and wide data are reduced to it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from mtltoolbox.component import implements
from mtltoolbox.problem import Problem, State
from mtltoolbox.solvers.base import Solver
from mtltoolbox.solvers.newton import proximal_newton
from mtltoolbox.solvers.working_set import suits_working_sets, working_sets


class QuadraticSolver(Solver, ABC):
    """Give `minimise`, for a convex problem with a quadratic fit. Newton steps and working sets come with it."""

    @abstractmethod
    def minimise(self, problem: Problem, start: State) -> Iterator[State]: ...

    def refusal(self, problem: Problem) -> str | None:
        if not problem.is_convex:
            return "the regularizer is not convex"
        for _, term in problem.penalty.terms:
            if not implements(term.function, "prox"):
                return f"{term.function.name} has no prox"
        return None

    def iterate(self, problem: Problem, start: State) -> Iterator[State]:
        if suits_working_sets(problem):
            return working_sets(problem, start, self._on_all_rows)
        return self._on_all_rows(problem, start)

    def _on_all_rows(self, problem: Problem, start: State) -> Iterator[State]:
        if problem.fit.is_quadratic:
            return self.minimise(problem, start)
        return proximal_newton(problem, start, self.minimise)
