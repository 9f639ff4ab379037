import numpy as np
import pytest

import mtltoolbox as mtl
from mtltoolbox.testing import check_regularizer

plugin = pytest.importorskip("mtl_group_slope", reason="needs the package mtl-group-slope to be installed")


def test_it_passes_the_checks():
    assert check_regularizer("group_slope") == []


def test_its_value_is_a_weighted_sum_of_sorted_row_lengths():
    # With two tasks, the (1 − p) quantile of χ² is −2·log(p).
    weights = np.sqrt(np.log([0.1, 0.2]) / np.log(0.1))
    assert plugin.GroupSlope(fdr=0.2).value(np.array([[0.0, 1.0], [3.0, 4.0]])) == pytest.approx(weights @ [5, 1])


def test_it_finds_a_planted_support():
    data = mtl.datasets.make_shared_support(n_features=20, n_tasks=6, n_rows=80, noise=0.3)
    model = mtl.MultiTaskRegressor("group_slope", alpha=0.15, task=data.task).fit(data.X, data.y)
    assert (model.coef_.any(axis=0) == data.truth.support).all()


def test_a_rate_outside_zero_to_one_is_refused():
    with pytest.raises(ValueError, match="fdr must be"):
        mtl.MultiTaskRegressor(plugin.GroupSlope(fdr=2), alpha=0.1).fit(np.eye(4), np.eye(4))
