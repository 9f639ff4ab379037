"""The estimators behave as scikit-learn's do."""

import numpy as np
import pytest
from problems import bare, make_case
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import MultiTaskLasso, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mtltoolbox as mtl


@pytest.mark.filterwarnings("ignore:y is one column")
@parametrize_with_checks(
    [
        mtl.MultiTaskRegressor(),
        mtl.MultiTaskRegressor("l21"),
        mtl.MultiTaskClassifier(mtl.get_regularizer("mean", ridge=0.1), alpha=0.1),
        mtl.MultiTaskClassifier("l21", loss="squared"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("n_features", "n_rows"), [(5, 40), (150, 30)])
def test_l21_on_a_shared_x_is_multi_task_lasso(n_features, n_rows):
    case = make_case("shared", n_features=n_features, n_rows=n_rows)
    ours = bare("l21", alpha=0.3, tol=1e-12).fit(case.X, case.y)
    theirs = MultiTaskLasso(0.3, tol=1e-14, max_iter=100_000).fit(case.X, case.y)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-8)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-8)


def test_independent_is_ridge():
    case = make_case("shared")
    theirs = Ridge(0.3 * len(case.X)).fit(case.X, case.y)
    assert bare("independent", alpha=0.3).fit(case.X, case.y).coef_ == pytest.approx(theirs.coef_, abs=1e-10)


def test_pipeline_in_a_grid_search():
    data = mtl.datasets.make_shared_support()
    features = list(data.X.columns.drop(data.task))
    scaler = ColumnTransformer(
        [("x", StandardScaler(), features)], remainder="passthrough", verbose_feature_names_out=False
    )
    model = mtl.MultiTaskRegressor(mtl.get_regularizer("l1q", q=2), task=data.task)
    grid = {"multitaskregressor__alpha": [0.1, 100.0], "multitaskregressor__regularizer__q": [2, np.inf]}
    search = GridSearchCV(
        make_pipeline(scaler.set_output(transform="pandas"), model),
        grid,
        scoring="r2",
        cv=KFold(3, shuffle=True, random_state=0),
    ).fit(data.X, data.y)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.best_params_["multitaskregressor__alpha"] == 0.1
    assert search.best_score_ > 0.5
