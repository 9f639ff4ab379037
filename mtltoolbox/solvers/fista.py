"""Accelerated proximal gradient descent."""

from collections.abc import Iterator

import numpy as np

from mtltoolbox.data.arrays import inner
from mtltoolbox.problem import Problem, State
from mtltoolbox.solvers.quadratic import QuadraticSolver

_STEPS = 20


class Fista(QuadraticSolver):
    """Accelerated proximal gradient descent with restarts

    Beck & Teboulle 2009; the restart is that of O'Donoghue & Candès 2015.
    """

    def refusal(self, problem: Problem) -> str | None:
        return super().refusal(problem) or (None if problem.penalty.has_prox else "the sum of terms has no exact prox")

    def rank(self, problem: Problem) -> float:
        return 4.0

    def minimise(self, problem: Problem, start: State) -> Iterator[State]:
        step = 1 / problem.lipschitz
        V = ahead = start.V
        pace = 1.0
        while True:
            for _ in range(_STEPS):
                V, previous = problem.prox(ahead - step * problem.gradient(ahead), step), V
                move = V - previous
                if inner(ahead - V, move) > 0:
                    pace = 1.0
                pace, last_pace = (1 + np.sqrt(1 + 4 * pace**2)) / 2, pace
                ahead = V + (last_pace - 1) / pace * move
            yield State(V)
            if not move.any():
                return
