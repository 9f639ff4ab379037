import numpy as np
import pytest

import mtltoolbox as mtl

pytestmark = pytest.mark.filterwarnings("ignore::mtltoolbox.data.inputs.InputWarning")


def test_finds_the_support_and_beats_a_fit_for_each_pattern():
    data = mtl.datasets.make_missing_sources()
    fresh, sources = data.fresh(3000), data.truth.sources
    model = mtl.get_model("imsf", sources=sources).fit(data.X, data.y)
    sizes = (model.structure_.coef[data.X.columns] ** 2).sum()
    assert sizes[data.truth.support].min() > 3 * sizes[~data.truth.support].max()

    def by_pattern(X):
        return X.assign(pattern=X[[source[0] for source in sources]].isna() @ [1, 2, 4])

    for rival in ("independent", "pooled_slopes"):
        other = mtl.MultiTaskRegressor(rival, task="pattern", columns=mtl.Columns(impute=True))
        other.fit(by_pattern(data.X), data.y)
        assert model.score(fresh.X, fresh.y) > other.score(by_pattern(fresh.X), fresh.y)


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
