"""A primal-dual solver, which takes sums of terms and operators without a linear system on the task side."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

import mtltoolbox as mtl
from mtltoolbox.solvers import QuadraticSolver

_STEPS = 15
_RELAXATION = 1.7


class PrimalDual(QuadraticSolver):
    """The primal-dual hybrid gradient method, over-relaxed, with steps that adapt

    Chambolle & Pock 2011; the balance of the steps follows Applegate et al. 2021.
    """

    def minimise(self, problem: mtl.Problem, start: mtl.State) -> Iterator[mtl.State]:
        saddle, typical = _Saddle(problem), problem.quadratic.hessian.typical
        balance = typical * start.memory.get("balance", 0.3)
        V, duals = start.V, saddle.first_duals(start)
        for round_number in count(1):
            first_V, first_duals, step = V, duals, 1 / (balance * saddle.squared_norm)
            for _ in range(_STEPS):
                next_V = saddle.primal_prox(V - step * saddle.pull(duals), step)
                ahead = [image + dual / balance for image, dual in zip(saddle.push(2 * next_V - V), duals, strict=True)]
                points = saddle.proxes(ahead, 1 / balance)
                next_duals = [balance * (each - point) for each, point in zip(ahead, points, strict=True)]
                V = V + _RELAXATION * (next_V - V)
                duals = [old + _RELAXATION * (new - old) for old, new in zip(duals, next_duals, strict=True)]
            moved = _length([V - first_V]) * saddle.squared_norm**0.5
            dual_moved = _length([new - old for old, new in zip(first_duals, duals, strict=True)])
            state = saddle.state(next_V, points, next_duals)
            state.residual = (balance * moved + dual_moved) * _length(ahead)
            state.memory["balance"] = balance / typical
            yield state
            if not (moved or dual_moved):
                return
            # Ever smaller changes keep the method convergent.
            wanted = np.clip((dual_moved + 1e-150) / (balance * moved + 1e-150), 0.1, 10)
            balance *= wanted ** (0.5 * 0.97**round_number)


class _Saddle:
    """The objective as quadratic(V) + Σ_i g_i(K_i V), where g_0 is the data fit and the others are the terms."""

    def __init__(self, problem: mtl.Problem) -> None:
        self.problem, self.penalty, self.alpha = problem, problem.penalty, problem.alpha
        self.parts = list(zip(self.penalty.columns, self.penalty.parts, strict=True))
        #: An upper bound of ‖K‖².
        self.squared_norm = len(self.parts) + max(sum(map(_squared_norm, part.terms)) for _, part in self.parts)

    def push(self, V: np.ndarray) -> list[np.ndarray]:
        return [self.penalty.push(V), *(term.push(V[:, columns]) for columns, term in self.penalty.terms)]

    def pull(self, duals: list[np.ndarray]) -> np.ndarray:
        total = self.penalty.pull(duals[0]).copy()
        for (columns, term), dual in zip(self.penalty.terms, duals[1:], strict=True):
            total[:, columns] += term.pull(dual)
        return total

    def primal_prox(self, V: np.ndarray, step: float) -> np.ndarray:
        return np.hstack([part.quadratic.prox(V[:, columns], self.alpha * step) for columns, part in self.parts])

    def proxes(self, images: list[np.ndarray], step: float) -> list[np.ndarray]:
        fit, terms = self.problem.quadratic, zip(self.penalty.terms, images[1:], strict=True)
        fitted = fit.hessian.solve(fit.linear + images[0] / step, 1 / step)
        return [fitted, *(term.prox(image, self.alpha * step) for (_, term), image in terms)]

    def first_duals(self, start: mtl.State) -> list[np.ndarray]:
        duals = [np.zeros(image.shape) for image in self.push(start.V)[1:]]
        if start.multipliers and [Y.shape for _, Y in start.multipliers] == [dual.shape for dual in duals]:
            duals = [self.alpha * Y for _, Y in start.multipliers]
        return [self.problem.point(start).gradient, *duals]

    def state(self, V: np.ndarray, points: list[np.ndarray], duals: list[np.ndarray]) -> mtl.State:
        """Each part is read off its main term's prox, which has exact zeros. The duals give the fit its gap."""
        V, first = V.copy(), 1
        for columns, part in self.parts:
            if part.main is not None:
                V[:, columns] = points[first + part.main]
            first += len(part.terms)
        return mtl.State(V, [(Z, Y / self.alpha) for Z, Y in zip(points[1:], duals[1:], strict=True)])


def _squared_norm(term: Any) -> float:
    if term.operator is None:
        return 1.0
    sizes = abs(term.operator)
    return float(sizes.sum(axis=0).max() * sizes.sum(axis=1).max())


def _length(blocks: list[np.ndarray]) -> float:
    return float(np.sqrt(sum(np.vdot(block, block) for block in blocks)))


@mtl.hookimpl
def mtl_solvers() -> list[type]:
    return [PrimalDual]
