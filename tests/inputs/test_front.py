"""The scikit-learn front, through the smallest models that can stand on it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from mtltoolbox.estimators.classifier import TaskClassifier
from mtltoolbox.estimators.linear import LinearPredictor, row_products
from mtltoolbox.estimators.regressor import TaskRegressor

pytestmark = pytest.mark.filterwarnings("ignore:y is one column")


class RidgeByTask(LinearPredictor):
    def _fit(self, data):
        X = data.X.toarray() if sparse.issparse(data.X) else data.X
        X = np.column_stack([X, np.ones(len(X))])
        penalty = np.diag([self.alpha] * data.n_features + [1e-12])
        solutions = []
        for task in range(data.n_tasks):
            y = data.y[:, task] if data.task is None else np.where(data.task == task, data.y, np.nan)
            weighted = X.T * data.weights * ~np.isnan(y)
            solutions.append(np.linalg.solve(weighted @ X + penalty, weighted @ np.nan_to_num(y)))
        self.coef_, self.intercept_ = np.array(solutions)[:, :-1], np.array(solutions)[:, -1]
        self.population_coef_, self.population_intercept_ = self.coef_.mean(axis=0), self.intercept_.mean()


class Regressor(RidgeByTask, TaskRegressor):
    def __init__(self, alpha=0.01, task=None, columns=None, unknown_task="error"):
        self.alpha, self.task, self.columns, self.unknown_task = alpha, task, columns, unknown_task


class Classifier(RidgeByTask, TaskClassifier):
    def __init__(self, alpha=0.01, task=None, columns=None, unknown_task="error", class_weight=None):
        self.alpha, self.task, self.columns, self.unknown_task = alpha, task, columns, unknown_task
        self.class_weight = class_weight


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(90, 3)), columns=["a", "b", "c"])
    X["site"] = random.choice(["north", "east", "west"], 90)
    return X, (X.a + X.b * (X.site == "east") + 0.1 * random.normal(size=90)).to_numpy()


@parametrize_with_checks([Regressor(), Classifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_and_grid_search(table):
    X, y = table
    scale = make_column_transformer(
        (StandardScaler(), ["a", "b", "c"]), remainder="passthrough", verbose_feature_names_out=False
    ).set_output(transform="pandas")
    pipeline = make_pipeline(scale, Regressor(task="site"))
    search = GridSearchCV(pipeline, {"regressor__alpha": [0.01, 100]}, scoring="r2", cv=KFold(3)).fit(X, y)
    assert search.best_params_ == {"regressor__alpha": 0.01}
    assert search.best_score_ > 0.95
    assert is_classifier(Classifier()) and not is_classifier(pipeline)


def test_predictions_follow_the_rows_and_the_layout(table):
    X, y = table
    model = Regressor(task="site").fit(X, y)
    parts = dict(list(X.groupby("site"))[::-1])
    by_task = model.predict({site: part.drop(columns="site") for site, part in parts.items()})
    assert list(by_task) == list(parts)
    for site, part in parts.items():
        features = part[["a", "b", "c"]]
        expected = Ridge(0.01).fit(features, y[part.index]).predict(features)
        np.testing.assert_allclose(model.predict(X)[part.index], expected, atol=1e-9)
        np.testing.assert_allclose(by_task[site], expected, atol=1e-9)


def test_unknown_task(table):
    X, y = table
    model, new = Regressor(task="site").fit(X, y), X.assign(site="south")
    with pytest.raises(ValueError, match=r"'south'.*unknown_task='population'"):
        model.predict(new)
    expected = X[["a", "b", "c"]] @ model.population_coef_ + model.population_intercept_
    np.testing.assert_allclose(model.set_params(unknown_task="population").predict(new), expected)


def test_scores_skip_unobserved_targets(table):
    X, y = table
    holed = np.where(np.arange(90) < 10, np.nan, y)
    model = Regressor(task="site").fit(X, holed)
    assert model.score(X, holed) == pytest.approx(r2_score(y[10:], model.predict(X)[10:]))
    features, Y = X[["a", "b"]], pd.DataFrame({"u": holed, "v": X.c})
    wide = Regressor().fit(features, Y)
    predicted = wide.predict(features)
    expected = (r2_score(y[10:], predicted[10:, 0]) + r2_score(X.c, predicted[:, 1])) / 2
    assert wide.score(features, Y[["v", "u"]]) == pytest.approx(expected)


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (False, True), ("no", "yes")])
def test_any_two_labels_give_one_model(table, labels):
    X, y = table
    given = np.array(labels)[(y > 0).astype(int)]
    model, reference = Classifier(task="site").fit(X, given), Regressor(task="site").fit(X, np.sign(y))
    np.testing.assert_allclose(model.coef_, reference.coef_)
    np.testing.assert_array_equal(model.predict(X), np.array(labels)[(reference.predict(X) > 0).astype(int)])
    assert model.score(X, given) == accuracy_score(given, model.predict(X))


@pytest.mark.parametrize("class_weight", [None, "balanced", {"low": 3}])
def test_one_against_the_rest_matches_scikit_learn(table, class_weight):
    X, y = table
    X, labels = X[["a", "b"]], np.array(["low", "mid", "top"])[np.digitize(y, [-1, 0.3])]
    model = Classifier(class_weight=class_weight).fit(X, labels)
    reference = RidgeClassifier(0.01, class_weight=class_weight).fit(X, labels)
    np.testing.assert_allclose(model.coef_[:, 0], reference.coef_, atol=1e-9)
    np.testing.assert_array_equal(model.predict(X), reference.predict(X))
    assert not hasattr(model.fit(X, np.where(y > 0, "top", "low")), "estimators_")


def test_multi_label_with_holes_and_balanced_classes(table):
    X, y = table
    X, Y = X[["a", "b"]], np.column_stack([y > 1, y < 0]).astype(float)
    Y[:10, 0] = np.nan
    model = Classifier(class_weight="balanced").fit(X, Y)
    reference = RidgeClassifier(0.01, class_weight="balanced").fit(X[10:], Y[10:, 0])
    np.testing.assert_allclose(model.coef_[0], reference.coef_.ravel(), atol=1e-9)
    assert model.predict_proba(X).shape == (90, 2)
    assert model.score(X, Y) == ((model.predict(X) == Y) | np.isnan(Y)).all(axis=1).mean()


@pytest.mark.parametrize("edges", [[0], [-1, 1]])
def test_huge_scores_give_probabilities(table, edges):
    X, y = table
    model = Classifier(task="site").fit(X, np.digitize(y, edges))
    for member in getattr(model, "estimators_", [model]):
        member.intercept_ = member.intercept_ - 1000
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_row_products(form):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 40)) * (random.random((3000, 1)) < 0.7)
    coef, task = random.normal(size=(5, 40)), random.integers(5, size=3000)
    np.testing.assert_allclose(row_products(form(X), coef, task), (X * coef[task]).sum(axis=1), atol=1e-12)
