"""Unpenalized features, penalty weights, groups of features, signs, exposure and a loss for each task."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from formulas import LOSSES, N_FEATURES, N_TASKS, PENALTIES, data_term, l1, minimum, rows
from problems import bare, draw_targets, make_case
from solvers.checks import ALPHA, check_solvers, optimum

import mtltoolbox as mtl

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")

FORMS = ["independent", "pooled_slopes", "mean", "l21", "trace", "dirty", "robust_mean", "graph_fused"]
SETTINGS = [("squared", "dense"), ("squared", "shared"), ("logistic", "sparse")]


def named(name):
    params, penalty = PENALTIES[name][0]
    return mtl.get_regularizer(name, **params), penalty


def equal_in_all_tasks(row):
    return cp.transforms.indicator([row[1:] == row[:-1]])


@pytest.mark.parametrize(("loss", "design"), SETTINGS)
@pytest.mark.parametrize("role", ["task", "shared"])
@pytest.mark.parametrize("name", FORMS)
def test_unpenalized_features(name, role, loss, design):
    (regularizer, penalty), case = named(name), make_case(design, loss)
    best = optimum(case, loss, lambda W: penalty(W[[1, 3, 4]]) + (equal_in_all_tasks(W[2]) if role == "shared" else 0))
    has_gap = role == "task" and design != "sparse" if name == "robust_mean" else True
    check_solvers(case, regularizer, loss, best, has_gap, unpenalized={0: "task", 2: role})


@pytest.mark.parametrize("name", ["l21", "pooled"])
def test_unpenalized_coefficients_are_reported(name):
    case = make_case("dense")
    model = case.fit(bare(name, alpha=ALPHA, unpenalized={0: "task", 2: "shared"}))
    penalty = rows(model.coef_.T[[1, 3, 4]]).value if name == "l21" else (model.coef_[:, [1, 3, 4]] ** 2).sum() / 2
    fit = data_term(case.tasks, "squared", model.coef_.T, model.intercept_).value
    assert fit + ALPHA * penalty == pytest.approx(model.solution_.objective, rel=1e-9)
    assert np.ptp(model.coef_[:, 2]) == 0


def test_unpenalized_with_more_features_than_rows():
    case = make_case("dense", n_features=110, n_rows=14)
    best = optimum(case, "squared", lambda W: rows(W[2:]) + equal_in_all_tasks(W[1]), n_features=110)
    check_solvers(case, "l21", "squared", best, unpenalized={0: "task", 1: "shared"})


@pytest.mark.parametrize("name", ["l21", "kmeans", "oscar_mtl"])
def test_only_unpenalized_features_survive_a_huge_alpha(name):
    model = make_case("dense").fit(bare(name, alpha=1e8, unpenalized={0: "task", 2: "shared"}))
    assert np.abs(model.coef_[:, [1, 3, 4]]).max() < 1e-4 < np.abs(model.coef_[:, [0, 2]]).min()


@pytest.mark.parametrize(("loss", "design"), SETTINGS)
@pytest.mark.parametrize("name", ["independent", "l21", "trace", "dirty"])
def test_penalty_weights(name, loss, design):
    (regularizer, penalty), case = named(name), make_case(design, loss)
    best = optimum(case, loss, lambda W: penalty(np.diag([1, 3, 1, 0.2, 1]) @ W))
    check_solvers(case, regularizer, loss, best, penalty_weights={1: 3, 3: 0.2})


@pytest.mark.parametrize(("loss", "design"), SETTINGS)
@pytest.mark.parametrize("name", ["independent", "pooled_slopes", "mean", "l21", "trace", "graph_fused"])
def test_non_negative_coefficients(name, loss, design):
    (regularizer, penalty), case = named(name), make_case(design, loss)
    best = optimum(case, loss, lambda W: penalty(W) + cp.transforms.indicator([W >= 0]))
    check_solvers(case, regularizer, loss, best, positive=True)
    assert case.fit(bare(regularizer, loss, positive=True)).coef_.min() == 0


@pytest.mark.parametrize(("loss", "design"), SETTINGS)
@pytest.mark.parametrize(("name", "norm"), [("l21", lambda B: cp.norm(B, "fro")), ("lasso", lambda B: rows(B.T))])
def test_groups_of_features(name, norm, loss, design):
    case = make_case(design, loss)
    best = optimum(case, loss, lambda W: 3**0.5 * norm(W[[0, 3, 4]]) + norm(W[[1]]) + norm(W[[2]]))
    check_solvers(case, mtl.get_regularizer(name, groups=[[0, 3, 4]]), loss, best)


def test_the_dummies_of_a_category_enter_together():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"site": np.arange(400) % 4, "ward": rng.choice(list("abcd"), 400), "age": rng.normal(size=400)})
    y = X["age"] + (X["ward"] == "a") + rng.normal(size=400)
    used = {
        groups: mtl.MultiTaskRegressor(mtl.get_regularizer("l21", groups=groups), task="site").path(X, y).coefs
        for groups in (None, "columns")
    }
    counts = {groups: set((coefs[:, :, :4] != 0).any(axis=1).sum(axis=1)) for groups, coefs in used.items()}
    assert counts["columns"] == {0, 4}
    assert 1 in counts[None]


@pytest.mark.parametrize("name", ["mean", "l21", "dirty"])
def test_a_loss_for_each_task(name):
    (regularizer, penalty), rng = named(name), np.random.default_rng(0)
    losses, X = ["poisson", "logistic", "sqrt", "logistic"], rng.normal(size=(50, N_FEATURES))
    Y = np.column_stack([draw_targets(loss, X[:, 0] - X[:, 1], rng) for loss in losses])
    W, intercepts = cp.Variable((N_FEATURES, N_TASKS)), cp.Variable(N_TASKS)
    fit = sum(LOSSES[loss](Y[:, t], X @ W[:, t] + intercepts[t], np.ones(50)) for t, loss in enumerate(losses)) / 50
    Y = np.column_stack([Y[:, :3], Y[:, 3] > 0])  # a new array, as cvxpy may hold a view of the old one
    case = type(make_case("dense"))(X, Y, None, [])
    check_solvers(case, regularizer, losses, minimum(fit + ALPHA * penalty(W)))

    predicted = mtl.MultiTaskRegressor(regularizer, loss=dict(enumerate(losses))).fit(X, Y).predict(X)
    assert predicted.mean(axis=0) == pytest.approx([*Y.mean(axis=0)[:1], (Y[:, 1] > 0).mean(), *Y.mean(axis=0)[2:]])


def test_exposure_is_an_offset():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"]).assign(site=np.arange(200) % 2)
    X["years"] = rng.uniform(1, 30, 200)
    y = rng.poisson(X["years"] * np.exp(0.5 * X["a"] - 1)).astype(float)
    model = bare("lasso", "poisson", alpha=ALPHA, task="site", exposure="years", tol=1e-10).fit(X, y)

    W, intercepts = cp.Variable((2, 2)), cp.Variable(2)
    z = cp.sum(cp.multiply(X[["a", "b"]].to_numpy(), W.T[X["site"].to_numpy()]), axis=1)
    z += intercepts[X["site"].to_numpy()] + np.log(X["years"].to_numpy())
    best = minimum(LOSSES["poisson"](y, z, np.ones(200)) / 100 + ALPHA * l1(W))
    assert model.solution_.objective == pytest.approx(best, rel=1e-6)
    assert model.predict(X) == pytest.approx(np.exp(z.value), rel=1e-3)

    in_days = X.assign(years=X["years"] * 365)
    tuned = [
        mtl.MultiTaskRegressor(loss="poisson", task="site", exposure="years").fit(x, y).predict(x) for x in (X, in_days)
    ]
    assert tuned[0] == pytest.approx(tuned[1], rel=1e-5)
    with pytest.raises(ValueError, match="row 3"):
        model.predict(X.assign(years=X["years"].where(X.index != 3, 0)))


def test_one_standard_error_rule():
    data = mtl.datasets.make_shared_support()
    best, cautious = (
        mtl.MultiTaskRegressor("l21", alpha=a, task=data.task).fit(data.X, data.y) for a in ("cv", "cv-1se")
    )
    tried = cautious.cv_results_.query(f"intercept_pooling == {cautious.intercept_pooling_}")
    least = tried.loc[tried["loss"].idxmin()]
    assert cautious.alpha_ == tried.loc[tried["loss"] <= least["loss"] + least["standard_error"], "alpha"].max()
    assert tried["alpha"].max() > cautious.alpha_ >= best.alpha_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"unpenalized": ["x9"]}, "unknown feature 'x9'"),
        ({"unpenalized": {0: "all"}}, "'task' or 'shared'"),
        ({"unpenalized": range(5)}, "Every feature"),
        ({"penalty_weights": {0: 0}}, "use unpenalized"),
        ({"regularizer": "dirty", "positive": True}, "positive=True needs"),
        ({"loss": {0: "squared"}}, "no entry for the task 1"),
        ({"loss": ["logistic"] * 4}, "targets 0 and 1"),
        ({"loss": "poisson"}, "at least zero"),
        ({"regularizer": mtl.get_regularizer("l21", groups=[[0, 1], [1, 2]])}, "two groups"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        make_case("dense").fit(mtl.MultiTaskRegressor(**settings))
