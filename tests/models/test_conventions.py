"""What every built-in model owes its users."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import mtltoolbox as mtl
from mtltoolbox.models import BUILTIN

pytestmark = pytest.mark.filterwarnings("ignore::mtltoolbox.data.inputs.InputWarning")

#: Settings that keep the many fits below quick.
QUICK = {
    "imsf": {"sources": [[0]], "alpha": 0.01},
    "shared_layers": {"hidden": 8, "max_iter": 3, "cv": 2},
}
CASES = [(name, loss) for name in BUILTIN for loss in ("squared", "logistic") if (name, loss) != ("gp", "logistic")]


def make(name, **params):
    if name == "blend":
        member = mtl.MultiTaskClassifier if params.get("loss") == "logistic" else mtl.MultiTaskRegressor
        members = [member(each, alpha=0.01, intercept_pooling=0) for each in ("independent", "pooled")]
        params |= {"members": members, "cv": 2}
    return mtl.get_model(name, **QUICK.get(name, {}) | params)


def table(loss="squared", n_tasks=4, n_rows=25):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_tasks * n_rows, 3)), columns=list("abc"))
    X["site"] = np.tile(np.arange(n_tasks), n_rows)
    y = X["a"] * (1 + 0.3 * X["site"]) - X["b"] + rng.normal(scale=0.5, size=len(X))
    return X, (y > 0) if loss == "logistic" else y


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@parametrize_with_checks([make(name, loss=loss) for name, loss in CASES])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("loss", mtl.registry.names("loss"))
@pytest.mark.parametrize("name", BUILTIN)
def test_every_loss_is_fitted_or_refused_by_name(name, loss):
    (X, y), settings = table(loss), (QUICK | {"blend": {"members": ["mean", "l1q:q=2"]}}).get(name, {})
    try:
        model = mtl.get_model(name, loss=loss, task="site", **settings)
        model.fit(X, y if loss == "logistic" else y.abs())
    except mtl.NotApplicable as reason:
        assert loss in str(reason)
    else:
        assert np.isfinite(scores(model, X)).all()


@pytest.mark.parametrize(("name", "loss"), CASES)
def test_units_change_nothing(name, loss):
    X, y = table(loss)
    other = X.assign(a=X["a"] * 1e4 + 1e6, b=X["b"] * 1e-3)
    factor, shift = (1, 0) if loss == "logistic" else (250, 1e4)
    plain = scores(make(name, loss=loss, task="site").fit(X, y), X)
    moved = scores(make(name, loss=loss, task="site").fit(other, y * factor + shift), other)
    np.testing.assert_allclose((moved - shift) / factor, plain, atol=2e-3)


@pytest.mark.parametrize(("name", "loss"), CASES)
def test_layouts_and_unknown_tasks(name, loss):
    X, y = table(loss)
    model = make(name, loss=loss, task="site", unknown_task="population").fit(X, y)
    Xs = {site: sparse.csr_array(rows[["a", "b", "c"]].to_numpy()) for site, rows in X.groupby("site")}
    by_task = make(name, loss=loss).fit(Xs, {site: y[X["site"] == site] for site in Xs})
    assert np.corrcoef(scores(by_task, Xs)[2], scores(model, X)[X["site"] == 2])[0, 1] > 0.95
    assert model.score(X.assign(site=99), y) > 0.7
    assert len(model.structure_)
    with pytest.raises(ValueError, match="unknown"):
        model.set_params(unknown_task="error").predict(X.assign(site=99))


@pytest.mark.parametrize("name", BUILTIN)
def test_wide_targets_keep_their_own_units_and_holes(name):
    X, y = table()
    X, Y = X[["a", "b", "c"]], np.column_stack([y, 1000 * y + 5e4])
    Y[::3, 0] = np.nan
    model = make(name).fit(X, Y)
    assert model.predict(X).shape == Y.shape
    assert model.score(X, Y) > 0.8


@pytest.mark.parametrize("name", BUILTIN)
def test_misspelt_parameter(name):
    with pytest.raises(ValueError, match="Did you mean 'task'"):
        mtl.get_model(name, tsak="site")


def test_compare_says_what_does_not_apply():
    X, y = table("logistic")
    summary = mtl.compare(["gp", "imsf", "gaussian_prior"], X, y, task="site", n_splits=2, alpha=0.1).summary()
    assert summary.loc["gaussian_prior", "score"] > 0.9
    assert "needs sources=" in str(summary.loc["imsf"].tolist())
    assert "gp is a regressor" in str(summary.loc["gp"].tolist())


def test_listing_loads_no_heavy_library():
    code = "import sys, mtltoolbox.models; assert not {'numba', 'cvxpy', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
