import numpy as np
import pytest

import mtltoolbox as mtl

pytestmark = pytest.mark.filterwarnings("ignore::mtltoolbox.data.inputs.InputWarning")


def test_finds_the_support():
    data = mtl.datasets.make_missing_sources(n_rows=1200)
    model = mtl.get_model("imsf", sources=data.truth.sources).fit(data.X, data.y)
    sizes = (model.structure_.coef[data.X.columns] ** 2).sum()
    assert sizes[data.truth.support].min() > 3 * sizes[~data.truth.support].max()


def rival_score(method, sources, train, test):
    """With a task for each pattern, and the mean in place of what is lacking."""
    (X, y), (new, truth) = (
        (X.assign(pattern=X[[s[0] for s in sources]].isna() @ [1, 2, 4]), y) for X, y in (train, test)
    )
    return mtl.MultiTaskRegressor(method, task="pattern", columns=mtl.Columns(impute=True)).fit(X, y).score(new, truth)


def test_beats_a_fit_for_each_pattern():
    data = mtl.datasets.make_missing_sources()
    fresh, sources = data.fresh(3000), data.truth.sources
    model = mtl.get_model("imsf", sources=sources).fit(data.X, data.y)
    rival = rival_score("independent", sources, (data.X, data.y), (fresh.X, fresh.y))
    assert model.score(fresh.X, fresh.y) > rival + 0.02


def test_beats_filling_in_means_when_sources_are_related():
    """With unrelated sources the means are the best guess there is, and one pooled fit is a little better."""
    data, rng = mtl.datasets.make_missing_sources(n_rows=3400, n_features=21), np.random.default_rng(1)
    complete = np.tile(rng.normal(size=(3400, 7)), 3) + 0.5 * rng.normal(size=(3400, 21))
    X, y = data.X * 0 + complete, complete @ data.truth.coef[0] + rng.normal(size=3400)
    train, test = (X[:400], y[:400]), (X[400:], y[400:])
    model = mtl.get_model("imsf", sources=data.truth.sources).fit(*train)
    for method in ("independent", "pooled_slopes"):
        assert model.score(*test) > rival_score(method, data.truth.sources, train, test)


def test_a_source_stands_in_for_the_one_that_is_lacking():
    rng = np.random.default_rng(0)
    scan = rng.normal(size=600)
    X = np.column_stack([scan, scan + 0.3 * rng.normal(size=600)])
    X[::3, 0] = np.nan
    model = mtl.get_model("imsf", sources={"scan": [0], "blood": [1]}).fit(X, 2 * scan + 5)
    new = np.array([[1, 0], [np.nan, 1], [1, np.nan], [np.nan, np.nan]])  # the last two patterns were never seen
    np.testing.assert_allclose(model.predict(new), [7, 5 + 2 / 1.09, 7, 5], atol=0.15)


@pytest.mark.parametrize(
    ("sources", "message"),
    [(None, "needs sources="), ([["x0"], ["x0", "x1"]], "more than one source"), ([["x00"]], "Did you mean 'x0'")],
)
def test_bad_sources(sources, message):
    data = mtl.datasets.make_missing_sources(n_rows=20)
    with pytest.raises(ValueError, match=message):
        mtl.get_model("imsf", sources=sources).fit(data.X, data.y)
