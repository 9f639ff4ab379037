"""The comparison of every solver with cvxpy."""

import cvxpy as cp
import numpy as np
import pytest
from formulas import N_FEATURES, N_TASKS, data_term, minimum
from problems import bare

import mtltoolbox as mtl
from mtltoolbox import registry

ALPHA = 0.08


def optimum(case, loss, penalty, n_features=N_FEATURES, equal_intercepts=False, fit_intercept=True):
    W = cp.Variable((n_features, N_TASKS))
    intercepts = cp.Variable() * np.ones(N_TASKS) if equal_intercepts else cp.Variable(N_TASKS)
    return minimum(data_term(case.tasks, loss, W, intercepts * fit_intercept) + ALPHA * penalty(W))


def check_solvers(case, regularizer, loss, best, has_gap=True, **settings):
    solved = []
    for solver in ["auto", *registry.names("solver")]:
        try:
            solution = case.fit(bare(regularizer, loss, alpha=ALPHA, solver=solver, **settings)).solution_
        except mtl.NotApplicable:
            continue
        solved.append(solver)
        assert solution.converged, solver
        assert solution.objective == pytest.approx(best, rel=1e-6), solver
        if solver != "cvxpy":
            assert solution.solver != "cvxpy"
        if solver != "cvxpy" and has_gap:
            assert solution.gap <= 1e-6 * solution.objective
        assert solution.gap is None or solution.gap >= solution.objective - best - 2e-8, solver
    assert {"auto", "admm", "cvxpy"} <= set(solved)
