"""Every convex regularizer × loss × design × solver reaches cvxpy's optimum, and its gap is a true bound."""

import cvxpy as cp
import numpy as np
import pytest
from formulas import LOSSES, N_FEATURES, N_TASKS, PENALTIES, data_term, minimum
from problems import bare, make_case
from solvers.checks import ALPHA, check_solvers, optimum

import mtltoolbox as mtl
from mtltoolbox.losses import BUILTIN as BUILTIN_LOSSES
from mtltoolbox.regularizers import BUILTIN, Factorized, LearnedStructure

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")

CASES = [
    pytest.param(name, params, penalty, id=f"{name}{number}")
    for name, variants in PENALTIES.items()
    for number, (params, penalty) in enumerate(variants)
]
SETTINGS = [(loss, design) for loss in ("squared", "logistic") for design in ("dense", "shared", "sparse")]
SETTINGS += [("huber", "holes"), ("poisson", "dense"), ("sqrt", "dense")]


def test_every_convex_method_and_loss_has_a_formula():
    convex = {each.name for each in BUILTIN if not issubclass(each, LearnedStructure | Factorized)}
    assert convex == set(PENALTIES)
    assert {each.name for each in BUILTIN_LOSSES} == set(LOSSES) == {loss for loss, _ in SETTINGS}


@pytest.mark.parametrize(("loss", "design"), SETTINGS)
@pytest.mark.parametrize(("name", "params", "penalty"), CASES)
def test_solvers_reach_the_optimum(name, params, penalty, loss, design):
    if name == "pooled" and loss == "sqrt":
        pytest.skip("one task for all rows has one noise level, which is another formula")
    case = make_case(design, loss)
    best = optimum(case, loss, penalty, equal_intercepts=name == "pooled")
    check_solvers(case, mtl.get_regularizer(name, **params), loss, best)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(("name", "params", "penalty"), CASES)
def test_gap_bounds_the_distance_far_from_the_optimum(name, params, penalty, loss):
    case = make_case("holes", loss)
    best = optimum(case, loss, penalty, equal_intercepts=name == "pooled")
    model = case.fit(bare(mtl.get_regularizer(name, **params), loss, alpha=ALPHA, solver="admm"))
    assert (model.solution_.errors >= model.solution_.history - best - 2e-8).all()

    _, problem = model.pose(case.X, case.y, sample_weight=case.weights)
    for scale in (0.0, 0.1, 1.0):
        V = scale * np.random.default_rng(1).normal(size=problem.zero().V.shape)
        objective, gap, _ = problem.assess(mtl.State(V))
        assert gap is None or gap >= objective - best - 2e-8


@pytest.mark.parametrize(("name", "params", "penalty"), CASES)
def test_reported_coefficients_have_the_reported_objective(name, params, penalty):
    case = make_case("dense")
    model = case.fit(bare(mtl.get_regularizer(name, **params), alpha=ALPHA))
    W = cp.Variable((N_FEATURES, N_TASKS))
    fixed = cp.transforms.indicator([model.coef_.T == W])
    value = minimum(data_term(case.tasks, "squared", W, model.intercept_) + ALPHA * penalty(W) + fixed)
    assert value == pytest.approx(model.solution_.objective, rel=1e-6)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("design", ["dense", "shared", "holes", "sparse"])
@pytest.mark.parametrize("name", ["independent", "pooled", "pooled_slopes", "mean", "l21"])
def test_more_features_than_rows(name, design, loss):
    params, penalty = PENALTIES[name][0]
    case = make_case(design, loss, n_features=110, n_rows=14)
    best = optimum(case, loss, penalty, n_features=110, equal_intercepts=name == "pooled")
    check_solvers(case, mtl.get_regularizer(name, **params), loss, best)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("design", ["dense", "shared", "sparse"])
@pytest.mark.parametrize("name", ["pooled", "l21"])
def test_without_intercepts(name, design, loss):
    case = make_case(design, loss)
    best = optimum(case, loss, PENALTIES[name][0][1], fit_intercept=False)
    check_solvers(case, name, loss, best, fit_intercept=False)
