"""The alternating direction method of multipliers."""

from collections.abc import Iterator

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.problem import Problem, State
from mtltoolbox.solvers.anderson import Anderson
from mtltoolbox.solvers.quadratic import QuadraticSolver
from mtltoolbox.solvers.splittings import splitting_for

_STEPS = 8
_RELAXATION = 1.6


class Admm(QuadraticSolver):
    """ADMM with cached factorisations, adaptive ρ and Anderson acceleration

    Boyd et al. 2011. It takes every convex regularizer whose terms have a prox.
    """

    def rank(self, problem: Problem) -> float:
        return 3.0 if problem.fit.can_factorise else 5.0

    def minimise(self, problem: Problem, start: State) -> Iterator[State]:
        splitting, typical = splitting_for(problem), problem.quadratic.hessian.typical
        rho = typical * start.memory.get("rho", 0.3)
        s = splitting.begin(start, rho)
        anderson, patience, waited = Anderson(s.size), 1.0, 0
        mark: tuple[Array, Array] | None = None
        while True:
            for _ in range(_STEPS):
                z = splitting.prox(s, rho)
                step = splitting.solve(2 * z - s, rho) - z
                reached, s = s, anderson.advance(s, _RELAXATION * step)
            state = splitting.state(reached, z, rho)
            state.residual = rho * float(np.linalg.norm(step) * np.linalg.norm(reached))
            state.memory["rho"] = rho / typical
            yield state
            if not step.any():
                return
            waited += 1
            if waited >= patience:
                dual, waited = rho * (reached - z), 0
                ratio = 1.0 if mark is None else _imbalance(dual - mark[1], rho * (z - mark[0]))
                mark = z, dual
                if not 1 / 3 < ratio < 3:
                    rho = float(np.clip(rho * np.sqrt(ratio), 1e-9 * typical, 1e6 * typical))
                    s, patience = z + dual / rho, patience * 1.3  # ever rarer changes keep it convergent
                    anderson.reset()


def _imbalance(dual_move: Array, primal_move: Array) -> float:
    """ρ suits the problem when the multipliers and ρ times the variable move equally far (Applegate et al. 2021)."""
    dual, primal = np.linalg.norm(dual_move) + 1e-150, np.linalg.norm(primal_move) + 1e-150
    return float(np.clip(dual / primal, 1e-2, 1e2))
