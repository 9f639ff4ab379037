"""A model comes back as it was saved."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytest
from persistence.write_fixtures import FOLDER, NEEDS, ROWS, answers, estimators, make_rows
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline

import mtltoolbox as mtl
from mtltoolbox import registry
from mtltoolbox.estimators.regressor import TaskRegressor
from mtltoolbox.persistence import Absent

X = make_rows()
y = X.pop("y")
SHARED = {"task": "site", "columns": mtl.Columns(impute=True)}
QUICK = SHARED | {"alpha": 0.05, "intercept_pooling": 1.0, "cv": 2, "tol": 1e-2}
TASKS = ["north", "south", "west"]


@pytest.fixture
def reloaded(tmp_path):
    def through_a_file(model):
        mtl.save(model, tmp_path / "model.mtl")
        return mtl.load(tmp_path / "model.mtl")

    return through_a_file


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry.catalogue(), "registered", {})
    return registry.catalogue().registered


def assert_same(found, expected):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, check_exact=True, check_index_type=False, check_dtype=False)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(found, expected, check_exact=True, check_index_type=False)
    elif isinstance(expected, pd.Index):
        assert found.tolist() == expected.tolist()
    elif isinstance(expected, Mapping):
        assert list(found) == list(expected)
        assert_same(list(found.values()), list(expected.values()))
    elif isinstance(expected, list | tuple):
        assert isinstance(found, list) == isinstance(expected, list)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, BaseEstimator) or dataclasses.is_dataclass(expected):
        assert type(found) is type(expected)
        assert_same(dict(sorted(vars(found).items())), dict(sorted(vars(expected).items())))
    elif sparse.issparse(expected):
        assert_same(found.toarray(), expected.toarray())
    else:
        np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("name", registry.names("regularizer"))
def test_every_regularizer(reloaded, name):
    tasks = pd.Categorical(X["site"], TASKS, ordered=True)
    regularizer = mtl.get_regularizer(name, **NEEDS.get(name, {}))
    model = mtl.MultiTaskRegressor(regularizer, **QUICK).fit(X.assign(site=tasks), y)
    loaded = reloaded(model)
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert_same(loaded, model)


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("name", registry.names("model"))
def test_every_model(reloaded, name, classes):
    try:
        model = mtl.get_model(name, **SHARED, **NEEDS.get(name, {}), **{"loss": "logistic"} if classes else {})
    except mtl.NotApplicable as reason:
        pytest.skip(str(reason))
    model.set_params(**{"cv": 2} if "cv" in model.get_params() else {}).fit(X, y > 0 if classes else y)
    loaded = reloaded(model)
    assert np.array_equal(answers(loaded, X), answers(model, X))
    assert_same(loaded, model)


@pytest.mark.parametrize("name", registry.names("loss"))
def test_every_loss(reloaded, name):
    estimator = mtl.MultiTaskClassifier if mtl.get_loss(name).for_classes else mtl.MultiTaskRegressor
    model = estimator("l21", loss=name, **QUICK).fit(X, (y > 0) * 1)
    assert np.array_equal(answers(reloaded(model), X), answers(model, X))


def test_a_loss_for_each_task(reloaded):
    losses = {"north": "huber", "south": mtl.get_loss("huber", delta=2), "west": "squared"}
    model = mtl.MultiTaskRegressor("l21", loss=losses, **QUICK).fit(X, y)
    assert np.array_equal(reloaded(model).predict(X), model.predict(X))


NUMBERS = X[["a", "b"]].fillna(0)
PARTS = np.split(np.arange(48), 3)
LAYOUTS = {
    "wide": (NUMBERS, pd.DataFrame({"u": y, "v": -y}), None),
    "sparse list": ([sparse.csr_array(NUMBERS.iloc[part]) for part in PARTS], [y[part] for part in PARTS], None),
    "dates": (NUMBERS.assign(day=pd.date_range("2020", periods=3).repeat(16)), y, "day"),
    "integers": (NUMBERS.assign(task=np.repeat([9, 2, 5], 16)).to_numpy(), y, 2),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_labels(reloaded, layout):
    features, targets, task = LAYOUTS[layout]
    model = mtl.MultiTaskRegressor("robust_mean", **QUICK | {"task": task}).fit(features, targets)
    assert_same(reloaded(model), model)
    assert_same(reloaded(model).predict(features), model.predict(features))


@pytest.mark.parametrize(
    "cv",
    [
        KFold(2, shuffle=True, random_state=1),
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        ShuffleSplit(2, random_state=0),
        PredefinedSplit(np.arange(48) % 2),
        [(np.arange(0, 48, 2), np.arange(1, 48, 2))],
    ],
)
def test_a_loaded_model_refits_to_the_same(reloaded, cv):
    l21, lasso = mtl.get_regularizer("l21"), mtl.get_regularizer("lasso")
    settings = QUICK | {"cv": cv, "alpha": [0.01, 0.1], "warm_start": True}
    model = mtl.MultiTaskRegressor(mtl.Split(l21 + 0.5 * lasso, mtl.Deviations(lasso)), **settings).fit(X, y)
    assert np.array_equal(clone(reloaded(model)).fit(X, y).coef_, model.coef_)


def test_the_winner_of_a_comparison_predicts_raw_rows(reloaded):
    winner = mtl.compare(["l21"], X, y, task="site", n_splits=1, alpha=0.05, cv=2).best_estimator
    assert np.array_equal(reloaded(winner).predict(X), winner.predict(X))


class Sturdy(type(mtl.get_regularizer("lasso"))):
    """A plugin's regularizer."""


class TaskMeans(TaskRegressor):
    def __init__(self, task=None, columns=None, unknown_task="error", extra=None):
        self.task, self.columns, self.unknown_task, self.extra = task, columns, unknown_task, extra

    def _fit(self, data):
        self._means = np.bincount(data.task, data.y) / np.bincount(data.task)

    def _decision(self, X, task):
        return self._means[task]


def test_a_regularizer_is_needed_only_to_refit(tmp_path, reloaded, own_registry):
    model = mtl.MultiTaskRegressor(Sturdy(), **QUICK).fit(X, y)
    assert np.array_equal(reloaded(model).predict(X), model.predict(X))
    mtl.register(Sturdy)
    assert type(reloaded(model).regularizer_) is Sturdy
    own_registry.clear()
    loaded = reloaded(mtl.load(tmp_path / "model.mtl"))
    assert isinstance(loaded.regularizer_, Absent) and np.array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(TypeError, match="sturdy, which is not available"):
        loaded.fit(X, y)


def test_a_plugins_model(tmp_path, reloaded, own_registry):
    extra = {
        (1, 2): [np.inf, np.nan, {3}, pd.Timestamp("2020-01-02"), pd.Timedelta("1D"), sparse.eye_array(2)],
        "table": pd.DataFrame({"c": pd.Categorical(["u", None]), "n": [1, 2]}, index=[["a", "b"], [1, 2]]),
    }
    model = TaskMeans(**SHARED, extra=extra).fit(X, y)
    with pytest.raises(TypeError, match=r"TaskMeans.*mtl\.register"):
        reloaded(model)
    mtl.register(TaskMeans, "task_means")
    assert_same(reloaded(model), model)
    assert np.array_equal(reloaded(model).predict(X), model.predict(X))
    with pytest.raises(TypeError, match="function in extra"):
        reloaded(model.set_params(extra=lambda: 0))
    own_registry.clear()
    with pytest.raises(ValueError, match="needs the model 'task_means'"):
        mtl.load(tmp_path / "model.mtl")


def test_what_cannot_be_saved(tmp_path, reloaded):
    with pytest.raises(NotFittedError, match="nothing to save"):
        reloaded(mtl.MultiTaskRegressor())
    with pytest.raises(TypeError, match="Pipeline"):
        reloaded(make_pipeline(mtl.MultiTaskRegressor(**QUICK)).fit(X, y))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.mtl")), ids=lambda path: path.stem)
def test_files_of_earlier_releases(path):
    found = answers(mtl.load(path), pd.read_csv(ROWS))
    np.testing.assert_allclose(found, np.loadtxt(path.with_suffix(".txt")), rtol=1e-7, atol=1e-9)


def test_every_kind_of_model_has_a_fixture():
    absent = [name for name, _, _ in estimators() if not list(FOLDER.glob(f"{name}-v*.mtl"))]
    assert not absent, "Run tests/persistence/write_fixtures.py"
