"""On data planted for it, each method beats both baselines on fresh rows and recovers the structure."""

from functools import cache, partial

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import mtltoolbox as mtl
from mtltoolbox import datasets
from mtltoolbox.regularizers import BUILTIN

BASELINES = ("independent", "pooled_slopes")


def names_of(model, mask):
    return list(model.feature_names_[mask])


def support(model, truth):
    return model.structure_.support == names_of(model, truth.support)


def entries(model, truth):
    return np.array_equal(model.coef_ != 0, truth.coef != 0)


def rank(model, truth):
    basis = model.structure_.subspace.to_numpy()
    planted = truth.get("shared", truth.coef)
    return model.structure_.rank == 2 and np.linalg.norm(planted @ basis) > 0.97 * np.linalg.norm(planted)


def outliers(model, truth):
    return model.structure_.outlier_tasks == list(np.flatnonzero(truth.get("outliers", truth.specific.any(axis=1))))


def own_entries(model, truth):
    own = model.structure_.get("specific", model.structure_.get("deviations")).to_numpy()
    return np.array_equal(own != 0, truth.specific != 0)


def groups(model, truth):
    return adjusted_rand_score(model.structure_.get("clusters", model.structure_.get("groups")), truth.groups) == 1


def edges(model, truth):
    found = model.structure_.edges
    return (truth.groups[found["first"]] == truth.groups[found["second"]]).all()


def change_points(model, truth):
    return model.structure_.change_points == list(truth.change_points) and support(model, truth)


def mean(model, truth):
    return np.abs(model.structure_["mean"] - truth["mean"]).max() < 0.25


def rank_of_factors(model, truth):
    return model.structure_.facets.shape[1] == truth.rank


def equal_sizes(model, truth):
    found = model.structure_.feature_groups.to_numpy()
    is_planted = truth.feature_groups > 0
    return ((found > 0) == is_planted).mean() > 0.9 and found[:, is_planted].max(axis=1).mean() < is_planted.sum() / 2


def unchanged_features(model, truth):
    return model.structure_.changed == names_of(model, truth.specific.any(axis=0))


low_rank_outliers = partial(datasets.make_outlier_tasks, shared="low_rank")
jumps = partial(datasets.make_temporal, n_changes=2)
sparse_deviations = partial(datasets.make_shared_mean, "sparse")

#: The generator, parameters that come from its truth, and the test of the structure.
PLANTED = {
    "lasso": (datasets.make_tree, None, entries),
    "oscar": (
        lambda n_rows, noise: datasets.make_equal_magnitudes(1, n_rows=4 * n_rows, noise=noise),
        lambda truth: {"lambda2": 1.0},
        equal_sizes,
    ),
    "prior": (sparse_deviations, lambda truth: {"coef": truth["mean"], "norm": "l1"}, unchanged_features),
    "mean": (datasets.make_shared_mean, None, mean),
    "robust_mean": (partial(datasets.make_shared_mean, "outlying"), None, outliers),
    "shared_lasso": (sparse_deviations, None, own_entries),
    "l21": (datasets.make_shared_support, None, support),
    "l1q": (datasets.make_shared_support, lambda truth: {"q": np.inf}, support),
    "sparse_l21": (datasets.make_shared_support, None, support),
    "capped_l1": (datasets.make_shared_support, None, support),
    "dirty": (datasets.make_dirty, None, support),
    "robust_l21": (datasets.make_outlier_tasks, None, outliers),
    "trace": (datasets.make_low_rank, None, rank),
    "mtfl": (datasets.make_low_rank, None, rank),
    "mtrl": (datasets.make_low_rank, None, rank),
    "aso": (datasets.make_low_rank, None, rank),
    "convex_aso": (datasets.make_low_rank, None, rank),
    "robust_trace": (low_rank_outliers, None, outliers),
    "sparse_trace": (datasets.make_low_rank_sparse, None, rank),
    "clustered": (datasets.make_clusters, lambda truth: {"n_clusters": 3}, groups),
    "kmeans": (datasets.make_clusters, None, groups),
    "gmtl": (datasets.make_clusters, None, groups),
    "graph": (datasets.make_graph, None, edges),
    "graph_fused": (datasets.make_graph, None, edges),
    "tree": (datasets.make_tree, lambda truth: {"tree": truth.tree}, entries),
    "temporal": (datasets.make_temporal, None, support),
    "fused": (jumps, None, change_points),
    "sqrt_fused": (jumps, None, change_points),
    "go_mtl": (datasets.make_low_rank, None, rank_of_factors),
}


@cache
def tuned(name):
    generator, params, _ = PLANTED[name]
    data = generator(n_rows=100, noise=0.5)
    regularizer = mtl.get_regularizer(name, **(params(data.truth) if params else {}))
    return data, mtl.MultiTaskRegressor(regularizer, task=data.task, intercept_pooling=0).fit(data.X, data.y)


def test_every_method_has_planted_data():
    assert {each.name for each in BUILTIN} == {*PLANTED, *BASELINES, "pooled", "oscar_mtl"}


@pytest.mark.parametrize("name", PLANTED)
def test_method_beats_the_baselines_and_recovers_the_structure(name):
    data, model = tuned(name)
    test = data.fresh(300)
    for baseline in BASELINES:
        rival = mtl.MultiTaskRegressor(baseline, task=data.task).fit(data.X, data.y)
        assert model.score(test.X, test.y) > rival.score(test.X, test.y)

    # The alpha that predicts best keeps some noise, so exact structure comes there or further up the path.
    stronger = mtl.MultiTaskRegressor(model.regularizer_, task=data.task, intercept_pooling=0)
    fits = (stronger.set_params(alpha=factor * model.alpha_).fit(data.X, data.y) for factor in 2.0 ** np.arange(6))
    assert any(PLANTED[name][2](fit, data.truth) for fit in fits)


def test_gmtl_recovers_groups_that_differ_only_in_their_subspace():
    rng = np.random.default_rng(0)
    planted = np.arange(30) % 3
    coef = np.einsum("tdk,tk->td", rng.normal(size=(3, 20, 2))[planted], rng.normal(size=(30, 2)))
    Xs = list(rng.normal(size=(30, 25, 20)))
    ys = [X @ w + 0.3 * rng.normal(size=25) for X, w in zip(Xs, coef, strict=True)]
    model = mtl.MultiTaskRegressor("gmtl").fit(Xs, ys)
    assert adjusted_rand_score(model.structure_.groups, planted) == 1


@pytest.mark.parametrize("generator", [datasets.make_synthetic_i, datasets.make_synthetic_ii])
def test_oscar_mtl_recovers_the_feature_blocks_and_their_signed_task_groups(generator):
    data = generator(n_rows=100)
    found = mtl.MultiTaskClassifier("oscar_mtl", loss="squared", task=data.task).fit(data.X, data.y).structure_
    assert adjusted_rand_score(found.feature_blocks, data.truth.facets.argmax(axis=1)) == 1
    assert np.array_equal(found.block_groups[found.feature_blocks], data.truth.coef)


def test_oscar_mtl_reports_its_factors_and_exact_ties():
    data = datasets.make_synthetic_i(n_rows=1000)
    regularizer = mtl.get_regularizer("oscar_mtl", n_facets=3, lambda2=0.35)
    model = mtl.MultiTaskClassifier(regularizer, alpha=0.075, loss="squared", task=data.task, intercept_pooling=0)
    found = model.fit(data.X, data.y).structure_
    assert (found.loadings @ found.facets.T).to_numpy() == pytest.approx(model.coef_)
    assert all(features for features in found.facet_features)
    ties = found.task_groups.pivot(index="task", columns="facet", values="group")
    assert adjusted_rand_score(ties.apply(tuple, axis=1).astype(str), data.truth.groups) == 1
