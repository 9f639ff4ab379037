"""Settings that are wrong, or at the edge of their range."""

import warnings

import numpy as np
import pytest
from inputs.test_estimators import FEATURES, assert_close, both_jobs, draw, every_form, make
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression

import mtltoolbox as mtl
from mtltoolbox.tuning.training import Training

X, y = draw()
norms = pytest.mark.parametrize("method", ["l21", "trace", "dirty"])


@pytest.mark.parametrize(
    ("mistake", "nearest"),
    [
        (lambda: mtl.MultiTaskRegressor("oscar-mtl", task="site").fit(X, y), "oscar_mtl"),
        (lambda: make(solver="amdm").fit(X, y), "admm"),
        (lambda: make(loss="hubber").fit(X, y), "huber"),
        (lambda: make(task="sight").fit(X, y), "site"),
        (lambda: make("oscar_mtl").set_params(regularizer__facets=2), "n_facets"),
        (lambda: mtl.get_regularizer("kmeans", clusters=2), "n_clusters"),
        (lambda: mtl.compare(["tracee"], X, y, task="site"), "trace"),
        (lambda: mtl.compare(["l21"], X, y, task="site", alhpa=1), "alpha"),
    ],
)
def test_a_misspelling_gets_the_nearest_name(mistake, nearest):
    with pytest.raises(ValueError, match=f"'{nearest}'"):
        mistake()


@pytest.mark.parametrize(("method", "solver"), [("l21", "direct"), ("trace", "bcd"), ("mean", "oscar_admm")])
def test_a_solver_that_cannot_take_the_problem(method, solver):
    with pytest.raises(mtl.NotApplicable, match=rf"'{solver}': \w.*These take it: .*admm"):
        make(method, solver=solver).fit(X, y)


@pytest.mark.parametrize(
    ("name", "shape", "alpha", "message"),
    [
        ("graph", {"edges": [(0, 77)]}, "cv", "77"),
        ("graph_fused", {"edges": [(0, 77)]}, "cv", "77"),
        ("tree", {"tree": [[0, 1], [2, 3, 77]]}, "cv", "77"),
        ("kmeans", {"n_clusters": 5}, "cv", "5 is more than the 4"),
        ("clustered", {"n_clusters": 5}, "cv", "5 is more than the 4"),
        ("gmtl", {"n_groups": 5}, "cv", "5 is more than the 4"),
        ("l21", {}, -0.1, "alpha must be"),
        ("l21", {}, [0.1, -1], "alpha must be"),
    ],
)
def test_bad_settings_are_refused_before_any_work(name, shape, alpha, message, monkeypatch):
    monkeypatch.setattr(Training, "solve", lambda *_: pytest.fail("A fit began."))
    with pytest.raises(ValueError, match=message):
        mtl.MultiTaskRegressor(mtl.get_regularizer(name, **shape), alpha=alpha, task="site").fit(X, y)


@norms
@both_jobs
def test_alpha_max_is_where_the_model_becomes_zero(method, classes):
    data = draw(classes=classes)
    top = make(method, classes, tol=1e-2).path(*data).alphas[0]
    is_zero = [not make(method, classes, alpha=top * factor).fit(*data).coef_.any() for factor in (0.98, 1, 100)]
    assert is_zero == [False, True, True]


@norms
def test_no_penalty_is_least_squares(method):
    expected = [LinearRegression().fit(rows[FEATURES], y[rows.index]).coef_ for _, rows in X.groupby("site")]
    assert_close(make(method, alpha=0, intercept_pooling=0).fit(X, y).coef_, expected)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        model = make(method, alpha=1e-12, intercept_pooling=0, tol=1e-6, max_iter=100).fit(X, y)
    assert len(caught) == (not model.solution_.converged)
    assert_close(model.coef_, expected)


@every_form
def test_a_warm_start_is_a_cold_fit(method):
    warm = make(method, warm_start=True)
    for table, target in [
        (X, y),
        (X.drop(columns="b"), y),
        (X[X["site"] > 0], y[X["site"] > 0]),
        (X, y),
        (X * 3, y * 1e6),
    ]:
        found, expected = warm.fit(table, target).predict(table), make(method).fit(table, target).predict(table)
        assert_close(found / target.std(), expected / target.std())


@pytest.mark.parametrize("method", ["l21", "trace", "dirty"])
@pytest.mark.parametrize("alpha", [0.01, [0.01, 0.02]])
def test_max_iter_gives_one_warning_with_the_gap(method, alpha):
    with pytest.warns(ConvergenceWarning) as caught:
        model = make(method, alpha=alpha, max_iter=1, tol=1e-15, solver="admm").fit(X, y)
    assert len(caught) == 1 and f"gap of {model.solution_.gap:.3g}" in str(caught[0].message)
    assert model.solution_.converged is False


@pytest.mark.parametrize(("method", "solver"), [("l21", "cvxpy"), ("oscar_mtl", "oscar_admm")])
def test_a_problem_too_large_for_a_solver_is_refused_with_the_limit(method, solver):
    random = np.random.default_rng(0)
    with pytest.raises(mtl.NotApplicable, match=r"\d,000"):
        make(method, solver=solver, task=None).fit(random.normal(size=(10, 8)), random.normal(size=(10, 5000)))
