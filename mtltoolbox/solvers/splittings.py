"""Two ways to cut a convex problem into a prox step and a linear solve, for ADMM.

Both work on one matrix s, as Douglas-Rachford splitting does: z = prox(s), and ρ·(s − z) are the multipliers.
"""

from abc import ABC, abstractmethod
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from mtltoolbox.data.arrays import Array
from mtltoolbox.problem import Problem, State
from mtltoolbox.regularizers.quadratic import TaskSystem, quickest_form


class Splitting(ABC):
    def __init__(self, problem: Problem) -> None:
        self.problem, self.penalty, self.fit = problem, problem.penalty, problem.quadratic

    @abstractmethod
    def begin(self, start: State, rho: float) -> Array:
        """The s that belongs to a state."""

    @abstractmethod
    def prox(self, s: Array, rho: float) -> Array: ...

    @abstractmethod
    def solve(self, reflected: Array, rho: float) -> Array: ...

    @abstractmethod
    def state(self, s: Array, z: Array, rho: float) -> State: ...

    def _fit_prox(self, W: Array, rho: float) -> Array:
        return self.fit.hessian.solve(self.fit.linear + rho * W, rho)


def splitting_for(problem: Problem) -> Splitting:
    penalty = problem.penalty
    simple = (not part.is_shared and not (part.terms and part.quadratic.is_coupled) for part in penalty.parts)
    return TwoBlocks(problem) if penalty.has_prox and all(simple) else Consensus(problem)


class TwoBlocks(Splitting):
    """The penalty's prox against the fit's."""

    def begin(self, start: State, rho: float) -> Array:
        ahead = start.V - self.penalty.pull(self.problem.point(start).gradient) / rho
        return start.V + ahead - self.prox(ahead, rho)

    def prox(self, s: Array, rho: float) -> Array:
        step, penalty = self.problem.alpha / rho, self.penalty
        if not penalty.is_coupled:
            return penalty.prox(s, step)
        placed = zip(penalty.columns, penalty.parts, strict=True)
        return np.hstack([(part if part.terms else part.quadratic).prox(s[:, at], step) for at, part in placed])

    def solve(self, reflected: Array, rho: float) -> Array:
        count = len(self.penalty.parts)
        if count == 1:
            return self._fit_prox(reflected, rho)
        total = self.penalty.push(reflected)
        return reflected + self.penalty.pull((self._fit_prox(total, rho / count) - total) / count)

    def state(self, s: Array, z: Array, rho: float) -> State:
        return State(z)


class Consensus(Splitting):
    """The fit and each term get a copy of their own argument; a system on the task side makes the copies agree."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        identity = sparse.eye_array(self.penalty.width, format="csc")
        maps = [self.penalty.loading] + [
            identity[:, columns] if term.operator is None else identity[:, columns] @ term.operator
            for columns, term in self.penalty.terms
        ]
        self.blocks = [slice(*ends) for ends in pairwise(accumulate((each.shape[1] for each in maps), initial=0))]
        copier = sparse.hstack(maps, format="csr")
        self.overlap, self.copier = copier @ copier.T, quickest_form(copier)
        self.system: tuple[float, TaskSystem] | None = None

    def begin(self, start: State, rho: float) -> Array:
        self.V, gradient = start.V, self.problem.point(start).gradient
        s = start.V @ self.copier
        s[:, self.blocks[0]] += gradient / rho
        if start.multipliers and [Y.shape for _, Y in start.multipliers] == [s[:, at].shape for at in self.blocks[1:]]:
            s[:, self.blocks[0].stop :] += self.problem.alpha / rho * np.hstack([Y for _, Y in start.multipliers])
        return s

    def prox(self, s: Array, rho: float) -> Array:
        terms = zip(self.blocks[1:], self.penalty.terms, strict=True)
        proxes = [term.prox(s[:, block], self.problem.alpha / rho) for block, (_, term) in terms]
        return np.hstack([self._fit_prox(s[:, self.blocks[0]], rho), *proxes])

    def solve(self, reflected: Array, rho: float) -> Array:
        if self.system is None or self.system[0] != rho:
            forms, strength = [part.quadratic for part in self.penalty.parts], 2 * self.problem.alpha / rho
            local = self.overlap + strength * sparse.block_diag([form.local for form in forms])
            local += 1e-14 * sparse.eye_array(local.shape[0])  # two free parts would make it singular
            self.system = (
                rho,
                TaskSystem(local, np.sqrt(strength) * block_diag(*(form.factor for form in forms))),
            )
        self.V = self.system[1].solve(reflected @ self.copier.T)
        return self.V @ self.copier

    def state(self, s: Array, z: Array, rho: float) -> State:
        V, first = self.V.copy(), 1
        for columns, part in zip(self.penalty.columns, self.penalty.parts, strict=True):
            if part.main is not None:
                # Every term on the part itself keeps its exact zeros.
                plain = [z[:, self.blocks[at]] for at, term in enumerate(part.terms, first) if term.operator is None]
                V[:, columns] = z[:, self.blocks[first + part.main]] * np.all(plain, axis=0)
            first += len(part.terms)
        scale = rho / (self.problem.alpha or 1.0)
        return State(V, [(z[:, block], scale * (s[:, block] - z[:, block])) for block in self.blocks[1:]])
