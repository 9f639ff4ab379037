"""Algorithm 1 of Gupta, Rana, Phung & Venkatesh 2015, as published."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from mtltoolbox.data.arrays import Array, inner, quotient
from mtltoolbox.data.batched import kronecker_sum
from mtltoolbox.problem import Problem, State
from mtltoolbox.problem.least_squares import LeastSquares
from mtltoolbox.regularizers import Factorized
from mtltoolbox.regularizers.blocks.sorted_l1 import PairwiseMax
from mtltoolbox.regularizers.blocks.sparse_group import shrink
from mtltoolbox.regularizers.blocks.total_variation import incidence
from mtltoolbox.regularizers.factorized import Factors
from mtltoolbox.solvers.base import Solver

_MOST_MULTIPLIERS, _MOST_BASIS_ENTRIES = 10_000_000, 4000


class OscarAdmm(Solver):
    """The OSCAR-MTL paper's own algorithm: multiplicative updates of U, and ADMM on every pair of tasks

    Gupta, Rana, Phung & Venkatesh 2015, Algorithm 1. `rho` is on the scale of the paper's equation 3.2.
    """

    def __init__(self, rho: float = 1.0) -> None:
        self.rho = rho

    def refusal(self, problem: Problem) -> str | None:
        regularizer, (n_features, n_tasks) = problem.regularizer, problem.fit.shape
        if not (
            isinstance(regularizer, Factorized)
            and regularizer.is_non_negative
            and isinstance(regularizer.code_norm(n_tasks), PairwiseMax)
        ):
            return "the regularizer is not W = UΘ with U ≥ 0 and a pairwise penalty on Θ"
        if regularizer.n_fixed:
            return "the published algorithm has no shared mean"
        if not problem.fit.is_quadratic:
            return "it needs the squared loss"
        if regularizer.most_facets * n_tasks * (n_tasks - 1) > _MOST_MULTIPLIERS:
            return f"it would hold K·T·(T − 1) multipliers, and the limit is {_MOST_MULTIPLIERS:,}"
        if regularizer.most_facets * n_features > _MOST_BASIS_ENTRIES or problem.fit.null.hessian.blocks() is None:
            return f"it forms a dK × dK matrix, and the limit is d·K ≤ {_MOST_BASIS_ENTRIES:,}"
        return None

    def iterate(self, problem: Problem, start: State) -> Iterator[State]:
        regularizer: Any = problem.regularizer
        fit, (n_features, n_tasks) = problem.quadratic, problem.fit.shape
        rng, n_facets = np.random.default_rng(problem.context.seed), regularizer.most_facets
        basis = rng.uniform(size=(n_features, n_facets))
        norm, rho = (
            regularizer.code_norm(n_tasks),
            self._number("rho", above=True) / problem.context.task_size,
        )
        admm = PairwiseAdmm(
            rng.standard_normal((n_facets, n_tasks)), problem.alpha * norm.l1, problem.alpha * norm.pairs, rho
        )
        objective, ridge = np.inf, 2 * problem.alpha * regularizer.basis_ridge
        while True:
            basis = multiplicative_updates(fit, basis, admm.codes, ridge)
            disagreement = admm.sweep(fit.on_basis(basis))
            factors = Factors(basis, admm.codes.copy())
            state = State(factors.W, learned=factors)
            objective, previous = problem.objective(state), objective
            # Entries of U that are stuck near zero can look settled while they still have much to gain.
            urge = np.maximum(-problem.point(state).gradient @ admm.codes.T - ridge * basis, 0)
            curvature = (fit.hessian.diagonal() * np.ones(n_tasks)) @ (admm.codes**2).T + ridge
            shortfall = quotient(urge**2, curvature).sum() / 2
            state.residual = abs(previous - objective) + disagreement + shortfall
            yield state


def multiplicative_updates(fit: LeastSquares, basis: Array, codes: Array, ridge: float) -> Array:
    """Equation 3.5, repeated until U settles."""
    blocks = fit.hessian.blocks()
    assert blocks is not None
    P, Q, u = kronecker_sum(blocks, codes.T), (fit.linear @ codes.T).ravel(), basis.ravel()
    P_plus, P_minus, Q_plus, Q_minus = (
        np.maximum(P, 0),
        np.maximum(-P, 0),
        np.maximum(Q, 0),
        np.maximum(-Q, 0),
    )
    for _ in range(50):
        # An entry that underflows could never come back.
        u, previous = (
            np.maximum(u * np.sqrt(quotient(P_minus @ u + Q_plus, P_plus @ u + Q_minus + ridge * u)), 1e-12 * u.max()),
            u,
        )
        if np.abs(u - previous).max() <= 1e-5 * u.max():
            break
    return u.reshape(basis.shape)


class PairwiseAdmm:
    """Equations 3.7 to 3.11: Θ, its copy W, its pairwise sums and differences Z, and their multipliers μ and ν."""

    def __init__(self, codes: Array, l1: float, pairs: float, rho: float) -> None:
        self.codes, self.l1, self.pairs, self.rho = codes, l1, pairs, rho
        n_tasks = codes.shape[1]
        first, second = np.triu_indices(n_tasks, 1)
        self.D_transposed = sparse.hstack([incidence(n_tasks, first, second, sign) for sign in (-1.0, 1.0)]).tocsr() / 2
        self.D = self.D_transposed.T.tocsr()
        self.W, self.Z = codes.copy(), np.ascontiguousarray((self.D @ codes.T).T)
        self.mu, self.nu = np.zeros_like(self.W), np.zeros_like(self.Z)

    def sweep(self, fit: LeastSquares) -> float:
        """Update each facet once, for the fit as a function of Θ. Returns the augmented terms that remain."""
        codes, rho, blocks = self.codes, self.rho, fit.hessian.blocks()
        assert blocks is not None
        gamma, disagreement = rho * (1 + (codes.shape[1] - 1) / 2), 0.0
        for k in range(len(codes)):
            e = blocks[:, k, k]
            s = (blocks[:, k, :] * codes.T).sum(axis=1) - e * codes[k]
            r = fit.linear[k] + self.mu[k] + rho * self.W[k] + self.D_transposed @ (self.nu[k] + rho * self.Z[k])
            codes[k] = (r - s) / (gamma + e)
            paired = self.D @ codes[k]
            self.W[k] = shrink((codes[k] - self.mu[k] / rho)[None], self.l1 / rho, 0.0)[0]
            self.Z[k] = shrink((paired - self.nu[k] / rho)[None], self.pairs / rho, 0.0)[0]
            for multipliers, residual in (
                (self.mu[k], self.W[k] - codes[k]),
                (self.nu[k], self.Z[k] - paired),
            ):
                multipliers += rho * residual
                disagreement += rho * inner(residual, residual)
        return disagreement
