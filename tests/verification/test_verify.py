import cvxpy as cp
import numpy as np
import pytest
from formulas import N_FEATURES, N_TASKS, data_term, minimum, rows
from problems import bare, make_case
from researcher import ExpressionOnly, ProxOnly
from sklearn.linear_model import Ridge

import mtltoolbox as mtl
from mtltoolbox.data.moments import Moments
from mtltoolbox.problem.least_squares import LeastSquares

CASE = make_case("dense")


@pytest.mark.parametrize(("design", "loss"), [("dense", "squared"), ("holes", "logistic"), ("sparse", "poisson")])
def test_the_reference_is_the_formula(design, loss):
    case = make_case(design, loss)
    result = mtl.verify(bare("l21", loss, alpha=0.08), case.X, case.y, sample_weight=case.weights)
    W = cp.Variable((N_FEATURES, N_TASKS))
    best = minimum(data_term(case.tasks, loss, W, cp.Variable(N_TASKS)) + 0.08 * rows(W))
    assert result.passed, result
    assert result.reference_objective == pytest.approx(best, rel=1e-7)
    assert len(result.table) == 5
    assert result.table["gap_valid"].all()
    assert (result.table["distance"] < 1e-2).all()
    assert result.notes == []


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"intercept_pooling": 3, "task_weight": "equal"},
        {"unpenalized": {0: "task", 1: "shared"}},
        {"positive": True},
        {"loss": {0: "squared", 1: "huber", 2: "squared", 3: "huber"}},
    ],
)
def test_it_verifies_the_problem_that_fit_solves(settings):
    model = mtl.MultiTaskRegressor("l21", **settings)
    result = mtl.verify(model, CASE.X, CASE.y)
    assert result.passed, result
    assert not hasattr(model, "schema_")
    assert result.objective == pytest.approx(model.fit(CASE.X, CASE.y).solution_.objective, rel=1e-6)


def test_a_fitted_model_keeps_its_choices():
    model = mtl.MultiTaskRegressor("mean").fit(CASE.X, CASE.y)
    other = make_case("sparse")
    assert mtl.verify(model, other.X, other.y).table["alpha"][0] == model.alpha_


def test_a_name_takes_its_loss_from_the_targets():
    case = make_case("shared", "logistic")
    assert "logistic loss" in mtl.verify("l1q:q=3", case.X, case.y, alphas=0.1).title


def test_the_reference_does_not_share_the_gram_matrices(monkeypatch):
    honest = LeastSquares.of

    def skewed(moments: Moments, task_size, fit_intercept):
        return honest(moments, 1.001 * task_size, fit_intercept)

    monkeypatch.setattr(LeastSquares, "of", skewed)
    assert not mtl.verify("l21", CASE.X, CASE.y, alphas=0.1).passed


@pytest.mark.parametrize(
    ("method", "loss", "solver", "steps"),
    [
        ("oscar_mtl:n_facets=2,lambda2=0.3", "squared", "auto", ["Θ", "U"]),
        ("oscar_mtl:n_facets=2,lambda2=0.3", "logistic", "auto", ["Θ", "U"]),
        ("oscar_mtl:n_facets=2,lambda2=0.3", "squared", "oscar_admm", ["Θ", "U"]),
        ("capped_l1:cap=0.5", "squared", "auto", ["W"]),
        ("gmtl:n_groups=2", "logistic", "auto", ["W"]),
    ],
)
def test_non_convex_methods_are_checked_step_by_step(method, loss, solver, steps):
    case = make_case("dense", loss)
    result = mtl.verify(method, case.X, case.y, alphas=0.02, loss=loss, solver=solver)
    assert result.passed, result
    assert list(result.table["step"]) == steps
    assert not result.table["all_zero"].any()
    assert "That is all this proves" in result.notes[0]


def test_a_model_with_no_facet_left_is_all_zero():
    result = mtl.verify("go_mtl:rank=2", CASE.X, CASE.y, alphas=1e3)
    assert result.passed
    assert "all-zero" in result.notes[0]


def test_big_data_is_subsampled():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(300, size=60_000), rng.normal(size=(60_000, 3))])
    long = mtl.verify("l21", X, X[:, 1] + rng.normal(size=len(X)), alphas=0.1, task=0)
    assert long.passed
    assert "5,000 of 60,000 rows, 40 of 300 tasks and 3 of 3 features" in long.notes[0]

    X = rng.normal(size=(2000, 400))
    wide = mtl.verify("l21", X, X[:, :2] + 1, alphas=0.01)
    assert wide.passed
    assert "1,500 of 2,000 rows, 2 of 2 tasks and 50 of 400 features" in wide.notes[0]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ExpressionOnly(), "only a cvxpy expression, which cannot be verified against itself"),
        (ProxOnly(), "no cvxpy expression"),
        (mtl.MultiTaskRegressor("l21", solver="cvxpy"), "against itself"),
        (Ridge(), "Only a loss with a regularizer"),
    ],
)
def test_what_has_only_one_side_is_refused(model, message):
    with pytest.raises(mtl.NotApplicable, match=message):
        mtl.verify(model, CASE.X, CASE.y)


def test_rows_that_a_majorant_holds_at_zero_do_not_upset_cvxpy():
    result = mtl.verify("sqrt_fused:fuse=0.25", CASE.X, CASE.y, alphas=[0.1, 0.3, 1.0])
    assert result.passed, result
