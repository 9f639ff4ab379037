import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import multivariate_normal

import mtltoolbox as mtl

ROOT = np.array([[0.8, 0, 0], [0.4, 0.5, 0], [-0.3, 0.2, 1.0]])
MEAN = np.array([1.0, -2.0, 3.0])


def draw(n_tasks, n_rows, root=ROOT, seed=0):
    """A table, its noiseless scores, and a function that adds noise. The intercept comes last."""
    rng = np.random.default_rng(seed)
    task = np.repeat(np.arange(n_tasks), n_rows)
    X = pd.DataFrame(rng.normal(size=(len(task), 2)), columns=["a", "b"])
    X -= X.mean()  # a diagonal covariance is diagonal for centred features
    coef = MEAN + rng.normal(size=(n_tasks, 3)) @ root.T
    signal = (X.to_numpy() * coef[task, :2]).sum(axis=1) + coef[task, 2]
    return X.assign(task=task), signal + 0.7 * rng.normal(size=len(task))


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_agrees_with_statsmodels(covariance):
    mixed = pytest.importorskip("statsmodels.regression.mixed_linear_model")
    X, y = draw(25, np.arange(25) % 7 + 6)
    design = X[["a", "b"]].assign(one=1.0).to_numpy()
    free = mixed.MixedLMParams.from_components(np.ones(3), np.eye(3)) if covariance == "diagonal" else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer = mixed.MixedLM(y, design, X["task"], exog_re=design).fit(reml=False, free=free, gtol=1e-8)
    model = mtl.get_model("gaussian_prior", covariance=covariance, task="task").fit(X, y)
    coef = peer.fe_params + np.array(list(peer.random_effects.values()))
    np.testing.assert_allclose(np.column_stack([model.coef_, model.intercept_]), coef, atol=1e-4)
    np.testing.assert_allclose(model.structure_.covariance, peer.cov_re, atol=1e-4)
    assert model.structure_.noise**2 == pytest.approx(peer.scale, rel=1e-4)


def test_no_nearby_prior_is_more_likely():
    X, y = draw(30, 3)
    model = mtl.get_model("gaussian_prior", covariance="full", task="task").fit(X, y)
    designs = X[["a", "b"]].assign(one=1.0).to_numpy().reshape(30, 3, 3)
    mean = np.append(model.population_coef_, model.population_intercept_)

    def likelihood(mixing):
        covariance = mixing @ model.structure_.covariance.to_numpy() @ mixing.T
        noise = model.structure_.noise**2 * np.eye(3)
        pairs = zip(designs, y.reshape(30, 3), strict=True)
        return sum(multivariate_normal.logpdf(part, Z @ mean, Z @ covariance @ Z.T + noise) for Z, part in pairs)

    nudges = 0.01 * np.random.default_rng(0).normal(size=(8, 3, 3))
    assert max(likelihood(np.eye(3) + nudge) for nudge in nudges) < likelihood(np.eye(3))


@pytest.mark.parametrize(("covariance", "root"), [("diagonal", np.diag([0.8, 0.1, 1])), ("full", ROOT)])
def test_intervals_cover(covariance, root):
    X, y = draw(600, 14, root)
    known = X["task"] < 300
    train = known & (np.arange(len(X)) % 14 <= X["task"] % 6)  # tasks of one to six rows
    model = mtl.get_model("gaussian_prior", covariance=covariance, task="task", unknown_task="population")
    model.fit(X[train], y[train])
    for rows in (known & ~train, ~known):
        mean, std = model.predict(X[rows], return_std=True)
        assert np.mean(np.abs(y[rows] - mean) < 1.645 * std) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_redundant_columns_do_no_harm(covariance):
    X, y = draw(40, 10)
    padded = X.assign(copy=X["a"], constant=7.0)
    plain, redundant = (mtl.get_model("gaussian_prior", covariance=covariance, task="task") for _ in range(2))
    np.testing.assert_allclose(redundant.fit(padded, y).predict(padded), plain.fit(X, y).predict(X), atol=5e-3)


def test_fractional_weights_are_relative():
    X, y = draw(20, 8)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    first, second = (mtl.get_model("gaussian_prior", task="task").fit(X, y, w) for w in (weights, weights / 1e4))
    np.testing.assert_allclose(first.coef_, second.coef_, atol=1e-6)


def test_classifier_finds_the_coefficient_that_varies():
    rng = np.random.default_rng(0)
    task, X = np.repeat(np.arange(80), 60), rng.normal(size=(4800, 2))
    chance = expit(X[:, 0] * rng.normal(size=80)[task] + X[:, 1])
    y = (rng.random(4800) < chance) & (task > 0)  # the first task has one class
    X = pd.DataFrame(X, columns=["varies", "same"]).assign(task=task)
    model = mtl.get_model("gaussian_prior", loss="logistic", task="task").fit(X, y)
    variances = np.diag(model.structure_.covariance)
    assert variances[0] == pytest.approx(1, abs=0.35)
    assert variances[1] < 0.1
    assert np.abs(model.predict_proba(X)[:, 1] - chance).mean() < 0.06


def test_refusals():
    with pytest.raises(mtl.NotApplicable, match="poisson"):
        mtl.get_model("gaussian_prior", loss="poisson")
    with pytest.raises(mtl.NotApplicable, match="at most 500 features"):
        mtl.get_model("gaussian_prior").fit(np.eye(4, 501), np.eye(4, 2))
    with pytest.raises(ValueError, match="Did you mean 'diagonal'"):
        mtl.get_model("gaussian_prior", covariance="diagnal").fit(np.eye(4), np.eye(4, 2))
