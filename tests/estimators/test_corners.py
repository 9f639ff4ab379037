"""Corners where options meet."""

import numpy as np
import pandas as pd
import pytest
from problems import bare, make_case
from scipy import sparse
from sklearn.linear_model import LassoCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mtltoolbox as mtl
from mtltoolbox import registry
from mtltoolbox.estimators.naming import make_estimator, split_methods
from mtltoolbox.regularizers import Scaled


def test_each_weight_of_a_sum_is_really_fitted_in_tuning():
    case, l21, trace = make_case("dense"), mtl.get_regularizer("l21"), mtl.get_regularizer("trace")

    def losses(weight):
        model = bare(l21 + Scaled(trace, weight), alpha=0.05, intercept_pooling=[0, 0], tol=1e-9)
        return case.fit(model).cv_results_["loss"]

    assert losses([0.1, 10.0]).max() == pytest.approx(losses(10.0).max(), rel=1e-5)
    assert case.fit(bare(mtl.get_regularizer("graph_fused", l1=[0.3, 0.0]), alpha=0.05)).solution_.converged


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("n_features", [5, 110])
def test_a_sparse_column_near_1e9(loss, n_features):
    case = make_case("sparse", loss, n_features=n_features)
    near = [np.column_stack([np.arange(len(X)) % 7 + X[:, 0].round(), X[:, 1:]]) for X, _, _ in case.tasks]
    far = [sparse.csr_array(X + 1e9 * (np.arange(n_features) == 0)) for X in near]
    model = bare("l21", loss, alpha=0.05, standardize=True, intercept_pooling=1, tol=1e-10)
    assert model.fit(far, case.y).coef_.copy() == pytest.approx(model.fit(near, case.y).coef_, abs=1e-5)


@pytest.mark.parametrize("loss", ["huber", "sqrt"])
def test_a_target_far_from_zero_only_moves_the_intercepts(loss):
    case, model = make_case("dense"), bare("l21", loss, alpha=0.05)
    near = model.fit(case.X, case.y).intercept_
    assert model.fit(case.X, [y + 1e6 for y in case.y]).intercept_ - 1e6 == pytest.approx(near, abs=1e-4)


def test_a_failed_refit_leaves_the_model_as_it_was():
    case = make_case("dense")
    X, y = dict(zip("abcd", case.X, strict=True)), dict(zip("abcd", case.y, strict=True))
    model = bare("l21", alpha=0.1).fit(X, y)
    with pytest.raises(ValueError, match="alpha"):
        model.set_params(alpha=-1).fit(case.X, case.y)
    assert list(model.tasks_) == list("abcd")
    with pytest.raises(ValueError, match="dict by label"):
        model.predict(case.X)


def test_one_huge_target_does_not_rule_the_tuning_of_a_wide_y():
    case = make_case("shared")
    alphas = []
    for size in (1.0, 1e6):
        Y = np.column_stack([case.y, size * (np.arange(len(case.y)) == 3)])
        alphas.append(mtl.MultiTaskRegressor("l21").fit(case.X, Y).alpha_)
    assert alphas[0] == pytest.approx(alphas[1])


def test_class_weights_leave_a_wide_y_unpooled():
    case = make_case("shared", "logistic")
    assert case.fit(mtl.MultiTaskClassifier("l21", alpha=0.1, class_weight="balanced")).intercept_pooling_ == 0
    with pytest.raises(ValueError, match="number of folds"):
        case.fit(mtl.MultiTaskClassifier(class_weight="balanced", cv=[([0, 1, 2], [3])]))


@pytest.mark.parametrize("edges", [iter([(0, 1)]), np.eye(4).tolist()])
def test_edges_that_could_be_misread_are_refused(edges):
    with pytest.raises(ValueError, match=r"list\(edges\)|tuples"):
        make_case("dense").fit(bare(mtl.get_regularizer("graph", edges=edges)))


def test_a_multiple_of_a_method_keeps_its_traits():
    case = make_case("dense")
    doubled = case.fit(bare(2 * mtl.get_regularizer("pooled"), alpha=0.1))
    assert doubled.intercept_ == pytest.approx(case.fit(bare("pooled", alpha=0.2)).intercept_)


def test_the_population_of_a_split_leaves_out_the_outliers_own_parts():
    data = mtl.datasets.make_shared_mean("outlying", n_rows=100)
    model = mtl.MultiTaskRegressor("robust_mean", task=data.task).fit(data.X, data.y)
    assert model.population_coef_ == pytest.approx(model.structure_["mean"].to_numpy())


@pytest.mark.parametrize("name", registry.names("regularizer"))
def test_every_method_fits_one_task_one_feature_and_the_ends_of_alpha(name):
    case = make_case("dense")
    for X, y in ((case.X[:1], case.y[:1]), ([X[:, :1] for X in case.X], case.y)):
        model = mtl.MultiTaskRegressor(name, cv=2, intercept_pooling=0).fit(X, y)
        assert np.isfinite(model.coef_).all()
    for alpha in (0, 1e9):
        assert np.isfinite(model.frozen().set_params(alpha=alpha).fit(case.X, case.y).coef_).all()


def test_a_model_that_cannot_take_the_loss_says_so():
    with pytest.raises(mtl.NotApplicable, match="poisson"):
        make_estimator("gaussian_prior", False, loss="poisson")


def test_nested_brackets_stay_in_their_method():
    assert split_methods("tree:tree=[[0,1],[2,3]],alpha=1,l21") == ["tree:tree=[[0,1],[2,3]],alpha=1", "l21"]


def test_groups_reach_the_folds_of_a_tuned_pipeline():
    data = mtl.datasets.make_shared_support(n_tasks=3, n_features=5)
    groups, rival = np.arange(len(data.y)) % 10, make_pipeline(StandardScaler(), LassoCV())
    result = mtl.compare({"rival": rival}, data.X, data.y, task=data.task, groups=groups, n_splits=1)
    for train, test in result.refit("rival").models_[0][-1].cv:
        assert not set(groups[train]) & set(groups[test])


def test_question_marks_among_few_numbers_are_not_categories():
    X = pd.DataFrame({"site": np.arange(100) % 2, "score": ["?" if row < 9 else str(row % 10) for row in range(100)]})
    with pytest.raises(ValueError, match="row 0"):
        mtl.MultiTaskRegressor(task="site").fit(X, np.arange(100.0))
