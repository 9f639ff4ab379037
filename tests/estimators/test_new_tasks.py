"""adapt, the coefficient table and stability selection."""

import copy

import numpy as np
import pandas as pd
import pytest
from problems import make_case
from scipy import sparse
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mtltoolbox as mtl
from mtltoolbox import datasets


def split_off_last_tasks(data, count=4):
    is_new = data.X[data.task].isin(data.X[data.task].unique()[-count:])
    return (data.X[~is_new], data.y[~is_new]), (data.X[is_new], data.y[is_new])


@pytest.mark.parametrize(
    ("method", "generator"),
    [
        ("l21", datasets.make_shared_support),
        ("trace", datasets.make_low_rank),
        ("kmeans", datasets.make_clusters),
        ("mean", datasets.make_shared_mean),
    ],
)
def test_adapt_beats_a_local_fit_and_the_population(method, generator):
    data = generator(n_tasks=34, n_rows=40)
    old, _ = split_off_last_tasks(data, 10)
    (_, few), (_, test) = split_off_last_tasks(data.fresh(12, 1), 10), split_off_last_tasks(data.fresh(300, 2), 10)
    model = mtl.MultiTaskRegressor(method, task=data.task, unknown_task="population").fit(*old)
    before, population = model.predict(old[0]), model.score(*test)
    local = mtl.MultiTaskRegressor("independent", task=data.task).fit(*few).score(*test)
    assert model.adapt(*few).score(*test) > max(local, population)
    assert np.array_equal(model.predict(old[0]), before)


def test_adapt_keeps_to_the_support_and_the_subspace():
    data = datasets.make_low_rank(n_rows=60)
    old, new = split_off_last_tasks(data)
    for method, size in (("trace", np.linalg.matrix_rank), ("l21", lambda coef: coef.any(axis=0).sum())):
        model = mtl.MultiTaskRegressor(method, alpha=1.2, task=data.task).fit(*old)
        before = size(model.coef_.astype(np.float32))
        assert 0 < before < min(model.coef_.shape)
        assert size(model.adapt(*new).coef_.astype(np.float32)) == before


def test_adapting_again_replaces_and_fitted_tasks_are_refused():
    data = datasets.make_shared_mean()
    old, new = split_off_last_tasks(data)
    model = mtl.MultiTaskRegressor(task=data.task).fit(*old)
    once = copy.deepcopy(model).adapt(*new)
    again = model.adapt(new[0], -new[1]).adapt(*new)
    assert again.tasks_.equals(once.tasks_)
    assert np.array_equal(again.coef_, once.coef_)
    with pytest.raises(ValueError, match="fitted already"):
        model.adapt(*old)


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_adapt_is_the_same_in_every_layout(loss):
    case = make_case("shared", loss)
    X, Y = case.X, case.y
    settings = {"alpha": 0.1, "loss": loss, "standardize": "features", "intercept_pooling": 0, "tol": 1e-12}
    model = mtl.MultiTaskRegressor(mtl.get_regularizer("mean", ridge=0.1), **settings)
    wide = model.fit(X, Y[:, :3]).adapt(X[:9], Y[:9, 3:]).predict(X)
    for form in (np.asarray, sparse.csr_array):
        listed = model.fit([form(X)] * 3, list(Y.T[:3])).adapt([form(X[:9])], [Y[:9, 3]]).predict([X] * 4)
        assert np.column_stack(listed) == pytest.approx(wide, abs=1e-4)


def test_adapt_with_three_classes_of_which_the_new_rows_hold_one():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"site": rng.choice(list("abc"), 300), "x": rng.normal(size=300)})
    y = np.array(["low", "mid", "top"])[np.digitize(X["x"] + rng.normal(size=300), [-1, 1])]
    model = mtl.MultiTaskClassifier(task="site", unknown_task="population").fit(X, y)
    new = X[:20].assign(site="d")
    before = model.predict_proba(new)[:, 2].mean()
    assert model.adapt(new, ["top"] * 20).predict_proba(new)[:, 2].mean() > before
    assert model.coef_.shape == (3, 4, 1)
    with pytest.raises(ValueError, match="'odd'"):
        model.adapt(new, ["odd"] * 20)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
def test_adapt_on_a_new_hospital(real_data):
    data, rng = datasets.load_heart(), np.random.default_rng(0)
    X, y, losses = data.X, data.y.to_numpy(), []
    for hospital in X[data.task].unique():
        own = np.flatnonzero(X[data.task] == hospital)
        others = np.setdiff1d(np.arange(len(y)), own)
        model = mtl.MultiTaskClassifier(task=data.task, columns=mtl.Columns(impute=True), unknown_task="population")
        population = model.fit(X.iloc[others], y[others]).predict_proba(X)[:, 1]
        features = model.schema_.encode(X, "population").X
        for _ in range(5):
            few, test = np.split(rng.permutation(own), [20])
            adapted = model.adapt(X.iloc[few], y[few]).predict_proba(X.iloc[test])[:, 1]
            local = np.full(len(test), (y[few].sum() + 1) / 22)
            if np.bincount(y[few].astype(int), minlength=2).min() >= 3:
                regression = make_pipeline(
                    StandardScaler(), LogisticRegressionCV(Cs=[0.03, 0.3], cv=3, scoring="neg_log_loss")
                )
                local = regression.fit(features[few], y[few]).predict_proba(features[test])[:, 1]
            losses.append([log_loss(y[test], p, labels=[0, 1]) for p in (adapted, local, population[test])])
    adapted, local, population = np.mean(losses, axis=0)
    assert adapted < min(local, population)


def test_coefficient_table_marks_each_status():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 4)), columns=["all", "one", "none", "gap"]).assign(site=np.arange(800) % 4)
    y = X["all"] + X["gap"] + 2 * X["one"] * (X["site"] == 1) + 0.1 * rng.normal(size=800)
    X.loc[X["site"] == 3, "gap"] = np.nan
    for method in ("lasso", mtl.get_regularizer("shared_lasso", ratio=0.6)):
        model = mtl.MultiTaskRegressor(method, alpha=0.2, task="site", columns=mtl.Columns(impute=True)).fit(X, y)
        table = model.coef_table().set_index(["task", "feature"])
        status = table["status"].unstack()
        assert list(status["all"]) == ["shared"] * 4
        assert list(status["one"]) == ["zero", "specific", "zero", "zero"]
        assert list(status["none"]) == ["zero"] * 4
        assert list(status["gap"]) == ["shared"] * 3 + ["unmeasured"]
        assert np.isnan(table.loc[(3, "gap"), "coef"])


def test_stability_selection_finds_the_planted_features():
    data = datasets.make_shared_support(n_rows=60)
    model = mtl.MultiTaskRegressor("l21", alpha=0.4, task=data.task)
    stable = mtl.stability_selection(model, data.X, data.y, n_resamples=20)
    assert list(stable.features > 0.8) == list(data.truth.coef.any(axis=0))
    assert not hasattr(model, "coef_")


def test_stability_selection_finds_the_planted_groups():
    data = datasets.make_clusters(n_rows=60)
    model = mtl.MultiTaskRegressor(mtl.get_regularizer("kmeans", n_clusters=3), task=data.task)
    grouped = mtl.stability_selection(model, data.X, data.y, n_resamples=10).grouped.to_numpy()
    assert np.array_equal(grouped > 0.5, np.equal.outer(data.truth.groups, data.truth.groups))
