import numpy as np
import pytest
from scipy import stats

import mtltoolbox as mtl
from mtltoolbox.testing import check_loss

plugin = pytest.importorskip("mtl_expectile", reason="needs the package mtl-expectile to be installed")

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(60, 4)), rng.exponential(size=(60, 3))


@pytest.mark.parametrize("tau", [0.05, 0.75])
def test_it_passes_the_checks(tau):
    assert check_loss(mtl.get_loss("expectile", tau=tau)) == []


def test_with_no_features_it_predicts_the_expectile():
    model = mtl.MultiTaskRegressor("l21", alpha=100, loss=plugin.Expectile(0.9)).fit(X, Y)
    assert model.intercept_ == pytest.approx([stats.expectile(y, 0.9) for y in Y.T])


def test_at_one_half_it_is_the_squared_loss():
    half, squared = (
        mtl.MultiTaskRegressor("l21", alpha=0.05, loss=loss, tol=1e-12).fit(X, Y)
        for loss in (plugin.Expectile(0.5), "squared")
    )
    assert half.coef_ == pytest.approx(squared.coef_, abs=1e-6)


def test_a_level_outside_zero_to_one_is_refused():
    with pytest.raises(ValueError, match="tau must be"):
        mtl.MultiTaskRegressor("l21", alpha=0.1, loss=plugin.Expectile(1)).fit(X, Y)
