"""Non-convex methods never raise their objective, and end where each block is optimal."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from formulas import N_FEATURES, N_TASKS, changes, data_term, l1, minimum, pairwise
from problems import bare, make_case

import mtltoolbox as mtl
from mtltoolbox.regularizers import BUILTIN, Factorized, LearnedStructure
from mtltoolbox.solvers.oscar_admm import PairwiseAdmm

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")

ALPHA = 0.03
OSCAR = {"n_facets": 2, "eta": 0.7, "lambda1": 0.6, "lambda2": 0.3}


def best_grouping(W, cost):
    groupings = map(np.array, product(range(2), repeat=N_TASKS))
    return min(sum(cost(W[:, groups == group]) for group in set(groups)) for groups in groupings)


def spectrum(W):
    return np.linalg.svd(W, compute_uv=False)


def scatter(W):
    return ((W - W.mean(axis=1, keepdims=True)) ** 2).sum()


def oscar_codes(codes):
    return sum(pairwise(codes[k], OSCAR["lambda1"], OSCAR["lambda2"]) for k in range(codes.shape[0]))


#: Parameters, and Ω from the formula, of W or of the factors.
FORMULAS = {
    "kmeans": ({"n_clusters": 2, "ridge": 0.1}, lambda W: best_grouping(W, scatter) + 0.1 * (W**2).sum()),
    "gmtl": ({"n_groups": 2}, None),
    "aso": ({"rank": 1, "ridge": 0.1}, lambda W: (spectrum(W)[1:] ** 2).sum() + 0.1 * (W**2).sum()),
    "capped_l1": ({"cap": 1.0}, lambda W: np.minimum(np.abs(W).sum(axis=1), 1).sum()),
    "sqrt_fused": ({"fuse": 0.5}, lambda W: np.sqrt(np.abs(W).sum(axis=1)).sum() + 0.5 * l1(changes(W)).value),
    "go_mtl": ({"rank": 2}, lambda U, codes: (U**2).sum() + np.abs(codes).sum()),
    "oscar_mtl": (OSCAR, lambda U, codes: OSCAR["eta"] * (U**2).sum() + oscar_codes(codes).value),
}


def solved(name, case, loss="squared", **settings):
    model = bare(mtl.get_regularizer(name, **FORMULAS[name][0]), loss, alpha=ALPHA, **settings)
    training, problem = model.pose(case.X, case.y, sample_weight=case.weights)
    return training, problem, *training.solve(problem)


def test_every_non_convex_method_has_a_formula():
    assert {each.name for each in BUILTIN if issubclass(each, LearnedStructure | Factorized)} == set(FORMULAS)


@pytest.mark.parametrize("design", ["dense", "shared", "sparse"])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("name", FORMULAS)
def test_objective_is_the_formula_and_never_rises(name, loss, design):
    case = make_case(design, loss)
    training, problem, state, solution = solved(name, case, loss)
    assert solution.converged
    assert solution.gap is None
    assert (np.diff(solution.history) <= 1e-13).all()

    coef, intercepts = training.model(problem, state)
    if name == "gmtl":
        penalty = sum(spectrum(coef[state.learned == group]).sum() ** 2 for group in set(state.learned))
    else:
        penalty = FORMULAS[name][1](*(state.learned if isinstance(problem.regularizer, Factorized) else [coef.T]))
    fit = data_term(case.tasks, loss, coef.T, intercepts).value
    assert solution.objective == pytest.approx(fit + ALPHA * penalty, rel=1e-7)


def best_codes(case, loss, U):
    codes = cp.Variable((U.shape[1], N_TASKS))
    fit = data_term(case.tasks, loss, U @ codes, cp.Variable(N_TASKS))
    return minimum(fit + ALPHA * (OSCAR["eta"] * (U**2).sum() + oscar_codes(codes))), codes.value


def best_basis(case, loss, codes):
    U = cp.Variable((N_FEATURES, len(codes)), nonneg=True)
    fit = data_term(case.tasks, loss, U @ codes, cp.Variable(N_TASKS))
    return minimum(fit + ALPHA * (OSCAR["eta"] * cp.sum_squares(U) + oscar_codes(codes)))


@pytest.mark.parametrize(("solver", "loss"), [("auto", "squared"), ("auto", "logistic"), ("oscar_admm", "squared")])
def test_both_steps_of_oscar_mtl_match_cvxpy(solver, loss):
    case = make_case("dense", loss)
    *_, state, solution = solved("oscar_mtl", case, loss, solver=solver, tol=1e-9, max_iter=20_000)
    assert solution.converged
    assert state.learned.basis.min() >= 0
    assert solution.objective == pytest.approx(best_codes(case, loss, state.learned.basis)[0], rel=1e-6)
    assert solution.objective == pytest.approx(best_basis(case, loss, state.learned.codes), rel=1e-6)


def test_the_shared_mean_variant_ends_where_both_steps_are_optimal():
    case = make_case("dense")
    model = bare(mtl.get_regularizer("oscar_mtl", shared_mean=True, **OSCAR), alpha=ALPHA, tol=1e-9)
    training, problem = model.pose(case.X, case.y, sample_weight=case.weights)
    state, solution = training.solve(problem)
    (mean, U), codes = np.hsplit(state.learned.basis, [1]), state.learned.codes[1:]
    assert mean.min() < 0 <= U.min()

    def best(mean, U, codes):
        fit = data_term(case.tasks, "squared", mean @ np.ones((1, N_TASKS)) + U @ codes, cp.Variable(N_TASKS))
        return minimum(fit + ALPHA * (OSCAR["eta"] * (cp.sum_squares(mean) + cp.sum_squares(U)) + oscar_codes(codes)))

    assert solution.objective == pytest.approx(best(mean, U, cp.Variable(codes.shape)), rel=1e-6)
    assert solution.objective == pytest.approx(best(cp.Variable(mean.shape), cp.Variable(U.shape, nonneg=True), codes))


def test_the_published_theta_step_matches_cvxpy_for_any_basis():
    case, rng = make_case("dense"), np.random.default_rng(1)
    U, problem = rng.uniform(size=(N_FEATURES, 2)), solved("oscar_mtl", case)[1]
    admm = PairwiseAdmm(rng.normal(size=(2, N_TASKS)), ALPHA * OSCAR["lambda1"], ALPHA * OSCAR["lambda2"], 0.3)
    on_basis = problem.quadratic.on_basis(U)
    for _ in range(500):
        admm.sweep(on_basis)
    assert admm.codes == pytest.approx(best_codes(case, "squared", U)[1], abs=1e-5)


def test_a_dead_facet_is_revived():
    data = mtl.datasets.make_synthetic_i(n_rows=60)
    model = mtl.MultiTaskClassifier(
        mtl.get_regularizer("oscar_mtl", n_facets=3, lambda2=0.1), loss="squared", alpha=0.02
    )
    training, problem = model.set_params(task=data.task, intercept_pooling=0).pose(data.X, data.y)
    cold, solution = training.solve(problem)
    lone = cold.learned.only(np.array([0]))
    revived, again = training.solve(problem, mtl.State(lone.W, learned=lone))
    assert len(revived.learned.codes) == 3
    assert again.objective == pytest.approx(solution.objective, rel=1e-4)


def test_unpenalized_rows_of_a_rank_deficient_design_converge(real_data):
    """Capped features leave flat valleys, along which ADMM's ρ must not collapse."""
    data = mtl.datasets.load_school()
    rows = np.random.default_rng(1).uniform(size=len(data.y)) < 0.7
    model = mtl.MultiTaskRegressor("capped_l1", task=data.task).fit(data.X[rows], data.y[rows])
    assert model.cv_results_["converged"].all()
