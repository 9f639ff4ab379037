import numpy as np
import pytest
from sklearn.linear_model import MultiTaskLasso

import mtltoolbox as mtl
from mtltoolbox.testing import check_solver

pytest.importorskip("mtl_primal_dual", reason="needs the package mtl-primal-dual to be installed")

rng = np.random.default_rng(0)
X = rng.normal(size=(50, 8))
Y = X[:, :3] @ rng.normal(size=(3, 4)) + rng.normal(size=(50, 4))


def test_it_passes_the_checks():
    assert check_solver("primal_dual") == []


def test_it_finds_the_multi_task_lasso_with_its_exact_zeros():
    model = mtl.MultiTaskRegressor("l21", alpha=0.5, solver="primal_dual", standardize=False, tol=1e-12).fit(X, Y)
    peer = MultiTaskLasso(alpha=0.5, tol=1e-12).fit(X, Y)
    assert model.coef_ == pytest.approx(peer.coef_, abs=1e-5)
    assert 0 < np.count_nonzero(model.coef_) == np.count_nonzero(peer.coef_) < model.coef_.size


def test_it_refuses_what_is_not_convex():
    with pytest.raises(mtl.NotApplicable, match="not convex"):
        mtl.MultiTaskRegressor("kmeans", solver="primal_dual").fit(X, Y)
