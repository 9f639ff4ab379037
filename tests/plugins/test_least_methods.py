"""What a researcher gets for a value and a prox, for an expression, and by combining."""

import cvxpy as cp
import numpy as np
import pytest
from formulas import N_FEATURES, N_TASKS, around_mean, data_term, l1, minimum, rows, split
from problems import bare, make_case
from researcher import Entries, ExpressionOnly, ProxOnly, Rows

import mtltoolbox as mtl

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


@pytest.mark.parametrize(("loss", "design"), [("squared", "dense"), ("squared", "sparse"), ("logistic", "sparse")])
def test_value_and_prox_give_paths_and_tuning(loss, design):
    case = make_case(design, loss)
    path = bare(ProxOnly(), loss).path(case.X, case.y)
    assert not path.coefs[0].any()
    assert path.coefs == pytest.approx(bare("l21", loss, tol=1e-10).path(case.X, case.y, path.alphas).coefs, abs=2e-3)

    tuned = case.fit(bare(ProxOnly(), loss))
    assert tuned.cv_results_["alpha"].min() < tuned.alpha_ < tuned.cv_results_["alpha"].max()
    twin = case.fit(bare("l21", loss, alpha=tuned.alpha_))
    assert tuned.solution_.objective == pytest.approx(twin.solution_.objective, rel=2e-6)


def test_value_and_prox_join_a_comparison():
    case = make_case("dense")
    scores = mtl.compare([ProxOnly(), "l21"], case.X, case.y, n_splits=2).summary()["score"]
    assert scores["prox_only"] == pytest.approx(scores["l21"], rel=0.03)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_an_expression_alone_works(loss):
    case = make_case("dense", loss)
    slow, fast = (case.fit(bare(each, loss, alpha=[0.05, 1.0], cv=2)) for each in (ExpressionOnly(), "l21"))
    assert slow.solution_.solver == "cvxpy"
    assert slow.coef_ == pytest.approx(fast.coef_, abs=2e-3)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize(
    ("regularizer", "parameter", "formula"),
    [
        (Rows() + Entries(), "second__weight", lambda W, weight: rows(W) + weight * l1(W)),
        (mtl.Split(Rows(), Entries()), "second__weight", lambda W, weight: split(W, rows, lambda Q: weight * l1(Q))),
        (
            mtl.Deviations(Entries()),
            "regularizer__weight",
            lambda W, weight: around_mean(W, lambda mean: 0, lambda Q: weight * l1(Q)),
        ),
        (
            mtl.Deviations(Rows() + Entries()),
            "regularizer__second__weight",
            lambda W, weight: around_mean(W, lambda mean: 0, lambda Q: rows(Q) + weight * l1(Q)),
        ),
    ],
)
def test_combinations_tune_their_parts_and_match_the_formula(regularizer, parameter, formula, loss):
    case = make_case("dense", loss)
    model = case.fit(bare(regularizer, loss, alpha=0.05, cv=2))
    assert set(model.cv_results_[parameter]) == {0.4, 0.8}

    W, solution = cp.Variable((N_FEATURES, N_TASKS)), model.solution_
    penalty = formula(W, model.best_params_[parameter])
    best = minimum(data_term(case.tasks, loss, W, cp.Variable(N_TASKS)) + 0.05 * penalty)
    assert solution.objective == pytest.approx(best, rel=1e-6)
    assert solution.objective - best - 2e-8 <= solution.gap <= 1e-6 * np.abs(solution.objective)
