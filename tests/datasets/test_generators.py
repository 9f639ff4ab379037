import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from mtltoolbox import datasets

ALL = [getattr(datasets, name) for name in datasets.__all__ if name.startswith("make_")]
PAPER = [datasets.make_synthetic_i, datasets.make_synthetic_ii]
LINEAR = [make for make in ALL if make not in [*PAPER, datasets.make_nonlinear, datasets.make_missing_sources]]


@pytest.mark.parametrize("make", ALL)
def test_seeded_and_fresh_rows_are_new(make):
    data = pickle.loads(pickle.dumps(make()))
    pd.testing.assert_frame_equal(data.X, make().X)
    for other in (make(random_state=1), data.fresh(50)):
        assert not np.isin(other.X["x0"], data.X["x0"]).any()
        assert list(other.X) == list(data.X)


@pytest.mark.parametrize("make", LINEAR)
def test_least_squares_finds_the_truth(make):
    data = make(noise=0)
    np.testing.assert_array_equal(data.truth.coef, make(n_rows=3).truth.coef)
    for task, rows in data.X.groupby("task"):
        found = np.linalg.lstsq(rows.drop(columns="task"), data.y[rows.index])[0]
        np.testing.assert_allclose(found, data.truth.coef[task], atol=1e-9)
    assert make(noise=0, kind="classification").y.tolist() == np.sign(data.y).tolist()


@pytest.mark.parametrize(("make", "last"), [(PAPER[0], 1), (PAPER[1], -1)])
def test_the_papers_data(make, last):
    data = make()
    assert data.X.shape == (450, 13)
    expected = np.repeat(np.repeat([[1, 1, 0], [1, 0, 1], [0, 1, last]], 10, axis=0), 4, axis=1)
    np.testing.assert_array_equal(data.truth.coef, expected)
    large = data.fresh(2000)
    scores = (large.X.drop(columns="task") * expected[large.X["task"]]).sum(axis=1)
    flipped = np.arctan(np.sqrt(0.1 / 8)) / np.pi  # how often noise of variance 0.1 overturns a N(0, 8) score
    assert (np.sign(scores) != large.y).mean() == pytest.approx(flipped, abs=0.003)


def test_supports():
    assert datasets.make_shared_support(3).truth.coef.any(axis=0).sum() == 3
    dirty = datasets.make_dirty(4, 2).truth
    assert (np.count_nonzero(dirty.coef, axis=1) == 6).all()
    assert dirty.coef.all(axis=0).tolist() == dirty.support.tolist()


def test_ranks():
    assert np.linalg.matrix_rank(datasets.make_low_rank(3).truth.coef) == 3
    truth = datasets.make_low_rank_sparse(2, 1).truth
    assert np.linalg.matrix_rank(truth.coef - truth.specific) == 2
    assert np.count_nonzero(truth.specific) == 20


@pytest.mark.parametrize(("shared", "rank"), [("support", 5), ("low_rank", 2)])
def test_outliers(shared, rank):
    truth = datasets.make_outlier_tasks(3, shared).truth
    assert np.linalg.matrix_rank(truth.coef[~truth.outliers]) == rank
    assert np.linalg.matrix_rank(truth.coef) == rank + 3


@pytest.mark.parametrize(("deviations", "entries"), [("small", 400), ("sparse", 20), ("outlying", 40)])
def test_deviations_from_the_mean(deviations, entries):
    truth = datasets.make_shared_mean(deviations).truth
    assert np.count_nonzero(truth.coef - truth.mean) == entries


@pytest.mark.parametrize("make", [datasets.make_clusters, datasets.make_graph])
def test_groups_are_well_apart(make):
    truth = make().truth
    near = np.linalg.norm(truth.coef[:, None] - truth.coef, axis=2) < 2.5
    np.testing.assert_array_equal(near, truth.groups[:, None] == truth.groups)


def test_edges_span_the_components():
    truth = datasets.make_graph(3).truth
    assert len(truth.edges) == 17
    assert all(truth.groups[s] == truth.groups[t] for s, t in truth.edges)


def test_tree():
    truth = datasets.make_tree(n_tasks=8, n_features=100).truth
    assert truth.tree == [[[0, 1], [2, 3]], [[4, 5], [6, 7]]]
    in_common = (truth.coef != 0).astype(int) @ (truth.coef[0] != 0)
    assert in_common[1] > in_common[2] > in_common[4] > 0


def test_time():
    assert np.abs(np.diff(datasets.make_temporal().truth.coef, axis=0)).max() < 0.3
    truth = datasets.make_temporal(n_changes=3).truth
    jumps = np.flatnonzero(np.diff(truth.coef, axis=0).any(axis=1)) + 1
    assert jumps.tolist() == truth.change_points.tolist() == [5, 10, 15]


def test_equal_magnitudes():
    assert {len(set(np.abs(task))) for task in datasets.make_equal_magnitudes(3).truth.coef} == {4}


def test_sources_go_missing_whole():
    data = datasets.make_missing_sources()
    present = np.column_stack([data.X[source].notna().mean(axis=1) for source in data.truth.sources])
    assert set(present.flat) == {0, 1}
    assert present.any(axis=1).all()
    assert len(np.unique(present, axis=0)) == 7


def test_a_line_misses_the_nonlinear_signal():
    data = datasets.make_nonlinear(n_tasks=1, n_rows=2000, noise=0)
    assert LinearRegression().fit(data.X, data.y).score(data.X, data.y) < 0.3


@pytest.mark.parametrize(
    ("make", "settings", "message"),
    [
        (datasets.make_shared_support, {"n_active": 30}, "30 among 20"),
        (datasets.make_clusters, {"n_tasks": 2}, "into 3 groups"),
        (datasets.make_low_rank, {"kind": "classify"}, "kind must be"),
    ],
)
def test_impossible_requests(make, settings, message):
    with pytest.raises(ValueError, match=message):
        make(**settings)
