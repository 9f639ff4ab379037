"""Two ways to cut a convex problem into a prox step and a linear solve, for ADMM.

Both work on one matrix s, as Douglas-Rachford splitting does: z = prox(s), and ρ·(s − z) are the multipliers. Its
columns come in blocks, each with a ρ of its own.
"""

from abc import ABC, abstractmethod
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.hessians import Grams
from mtltoolbox.data.maps import TiedColumn
from mtltoolbox.problem import Problem, State
from mtltoolbox.regularizers.quadratic import TaskSystem, quickest_form


class Splitting(ABC):
    blocks: list[slice]

    def __init__(self, problem: Problem) -> None:
        self.problem, self.penalty, self.fit = problem, problem.penalty, problem.quadratic

    def set_rho(self, rho: Array) -> None:
        self.rho = rho
        self.column_rho = np.repeat(rho, [block.stop - block.start for block in self.blocks])

    @abstractmethod
    def begin(self, start: State) -> Array:
        """The s that belongs to a state."""

    @abstractmethod
    def prox(self, s: Array) -> Array: ...

    @abstractmethod
    def solve(self, reflected: Array) -> Array: ...

    @abstractmethod
    def state(self, s: Array, z: Array) -> State: ...

    def _fit_prox(self, W: Array, rho: float) -> Array:
        return self.fit.hessian.solve(self.fit.linear + rho * W, rho)


def splitting_for(problem: Problem) -> Splitting:
    parts = problem.penalty.parts
    has_prox = problem.penalty.has_prox and not any(part.terms and part.quadratic.is_coupled for part in parts)
    n_shared = sum(part.is_shared for part in parts)
    has_solve = n_shared == 0 or (n_shared < len(parts) and isinstance(problem.quadratic.hessian, Grams))
    return TwoBlocks(problem) if has_prox and has_solve else Consensus(problem)


class TwoBlocks(Splitting):
    """The penalty's prox against the fit's. Each part is a block."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.blocks, parts = self.penalty.columns, self.penalty.parts
        self.proxes = [part.prox if part.terms else part.quadratic.prox for part in parts]
        self.is_shared, self.tied = np.array([part.is_shared for part in parts]), TiedColumn(self.penalty.n_tasks)

    def set_rho(self, rho: Array) -> None:
        super().set_rho(rho)
        # Parts that add up act as springs in series.
        own_give, shared_give = (1 / rho[~self.is_shared]).sum(), (1 / rho[self.is_shared]).sum()
        self.own_rho, self.shares = float(1 / own_give), 1 / rho / np.where(self.is_shared, shared_give, own_give)
        if self.is_shared.any():
            hessian = self.fit.hessian
            assert isinstance(hessian, Grams)
            stiffness = hessian.with_spectrum(hessian.spectrum[0] * hessian.inverse_spectrum(self.own_rho)).mean(axis=0)
            give = shared_give / own_give
            self.mean_response = give * np.linalg.inv(np.eye(len(stiffness)) + give * stiffness)

    def begin(self, start: State) -> Array:
        ahead = start.V - self.penalty.pull(self.problem.point(start).gradient) / self.column_rho
        return start.V + ahead - self.prox(ahead)

    def prox(self, s: Array) -> Array:
        alpha = self.problem.alpha
        if len(self.blocks) == 1:
            return self.proxes[0](s, alpha / self.own_rho)
        return np.hstack(
            [prox(s[:, at], alpha / rho) for prox, at, rho in zip(self.proxes, self.blocks, self.rho, strict=True)]
        )

    def solve(self, reflected: Array) -> Array:
        if len(self.blocks) == 1:
            return self._fit_prox(reflected, self.own_rho)
        total = self.penalty.push(reflected)
        own_move = shared_move = self._fit_prox(total, self.own_rho) - total
        if self.is_shared.any():
            shared_move = self.mean_response @ self.tied.pull(own_move)
            total = total + self.tied.push(shared_move)
            own_move = self._fit_prox(total, self.own_rho) - total
        moves = zip(self.is_shared, self.shares, strict=True)
        return reflected + np.hstack([share * (shared_move if is_shared else own_move) for is_shared, share in moves])

    def state(self, s: Array, z: Array) -> State:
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
        self.maps = sparse.hstack(maps, format="csr")
        self.copier = quickest_form(self.maps)
        forms = [part.quadratic for part in self.penalty.parts]
        self.local = 2 * problem.alpha * sparse.block_diag([form.local for form in forms], format="csr")
        self.factor = np.sqrt(2 * problem.alpha) * block_diag(*(form.factor for form in forms))

    def set_rho(self, rho: Array) -> None:
        super().set_rho(rho)
        weighted = (self.maps * self.column_rho).tocsr()
        nudge = 1e-14 * rho.max() * sparse.eye_array(self.penalty.width)  # two free parts would make it singular
        self.system = TaskSystem(weighted @ self.maps.T + self.local + nudge, self.factor)
        self.gatherer = quickest_form(weighted).T

    def begin(self, start: State) -> Array:
        self.V, s = start.V, start.V @ self.copier
        s[:, self.blocks[0]] += self.problem.point(start).gradient / self.rho[0]
        if start.multipliers and [Y.shape for _, Y in start.multipliers] == [s[:, at].shape for at in self.blocks[1:]]:
            for block, rho, (_, Y) in zip(self.blocks[1:], self.rho[1:], start.multipliers, strict=True):
                s[:, block] += self.problem.alpha / rho * Y
        return s

    def prox(self, s: Array) -> Array:
        terms = zip(self.blocks[1:], self.rho[1:], self.penalty.terms, strict=True)
        proxes = [term.prox(s[:, block], self.problem.alpha / rho) for block, rho, (_, term) in terms]
        return np.hstack([self._fit_prox(s[:, self.blocks[0]], self.rho[0]), *proxes])

    def solve(self, reflected: Array) -> Array:
        self.V = self.system.solve(reflected @ self.gatherer)
        return self.V @ self.copier

    def state(self, s: Array, z: Array) -> State:
        V, first = self.V.copy(), 1
        for columns, part in zip(self.penalty.columns, self.penalty.parts, strict=True):
            if part.main is not None:
                # Every term on the part itself keeps its exact zeros.
                plain = [z[:, self.blocks[at]] for at, term in enumerate(part.terms, first) if term.operator is None]
                V[:, columns] = z[:, self.blocks[first + part.main]] * np.all(plain, axis=0)
            first += len(part.terms)
        multipliers = (s - z) * (self.column_rho / (self.problem.alpha or 1.0))
        return State(V, [(z[:, block], multipliers[:, block]) for block in self.blocks[1:]])
