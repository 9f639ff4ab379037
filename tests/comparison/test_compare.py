import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, MultiTaskLasso, Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from mtltoolbox import registry
from mtltoolbox.comparison import compare, infer_kind
from mtltoolbox.comparison.checkpoint import fingerprint
from mtltoolbox.comparison.methods import label_methods
from mtltoolbox.comparison.running import longest_first
from mtltoolbox.data.inputs import Columns
from mtltoolbox.estimators.naming import parse_method
from mtltoolbox.estimators.regularized import MultiTaskRegressor

RANDOM = np.random.default_rng(0)
TASK = np.repeat(np.arange(4), 30)
VALUES = RANDOM.normal(size=(120, 3))
Y = (VALUES * (1 + 0.5 * RANDOM.normal(size=(4, 3)))[TASK]).sum(axis=1) + 0.3 * RANDOM.normal(size=120)
X = pd.DataFrame(VALUES, columns=["a", "b", "c"]).assign(site=TASK)
DUMMIES = np.column_stack([VALUES, np.eye(4)[TASK]])
FIXED = {"alpha": 0.01, "intercept_pooling": 0, "n_splits": 3}


def run(methods=(), X=X, y=Y, **options):
    return compare(methods, X, y, **{"task": "site", **FIXED, **options})


class Spy(RegressorMixin, BaseEstimator):
    """Records what it is fitted on, and can break down."""

    fits = []  # noqa: RUF012
    stop_after = range(0)

    def __init__(self, value=0.0):
        self.value = value

    def fit(self, X, y):
        if len(Spy.fits) in Spy.stop_after:
            raise KeyboardInterrupt
        Spy.fits.append(X)
        return self

    def predict(self, X):
        return np.full(len(X), self.value)


@pytest.fixture(autouse=True)
def fresh_spy():
    Spy.fits, Spy.stop_after = [], ()


def test_every_figure_matches_a_loop_written_by_hand():
    result = run({"ols": LinearRegression()}, n_splits=6, alpha=1e-9)
    pooled, alone = np.empty((2, 6, 4))
    for number, (train, test) in enumerate(result.splits):
        shared = LinearRegression().fit(DUMMIES[train], Y[train])
        for task in range(4):
            own, rows = train[TASK[train] == task], test[TASK[test] == task]
            local = LinearRegression().fit(VALUES[own], Y[own])
            pooled[number, task] = root_mean_squared_error(Y[rows], shared.predict(DUMMIES[rows]))
            alone[number, task] = root_mean_squared_error(Y[rows], local.predict(VALUES[rows]))
    assert_allclose(result.scores_by_split()["ols"], pooled.mean(axis=1))
    assert_allclose(result.scores_by_task()["independent"], alone.mean(axis=0), rtol=1e-5)
    paired = (pooled - alone).mean(axis=1)
    interval = stats.t.interval(0.95, 5, paired.mean(), np.sqrt((1 / 6 + 36 / 84) * paired.var(ddof=1)))
    row = result.summary().loc["ols"]
    assert_allclose([row.score, row.difference_low, row.difference_high], [pooled.mean(), *interval], rtol=1e-4)
    assert row.worse_than_independent == (pooled.mean(axis=0) > alone.mean(axis=0)).mean()
    assert result.verdict == "independent, a baseline, scores best. It beats pooled_slopes (95% interval)."


def test_a_tie_with_a_baseline_is_not_a_win():
    result = run({"twin": "independent"})
    assert result.best_method == "independent" and not result.beats("twin", "independent")
    pooled_truth = VALUES.sum(axis=1) + np.random.default_rng(1).normal(size=120)
    assert "cannot be told from" in run([Ridge()], y=pooled_truth).verdict


def test_tuning_is_reported_and_the_winner_predicts_from_raw_rows():
    holed = X.assign(b=X.b.mask(X.index < 5), colour=["rare", *["red", "blue"] * 59, "red"])
    result = compare(["mean"], holed, Y, task="site", n_splits=2, cv=2)
    assert (result.parameters().loc["mean", "alpha"] > 0).all() and result.summary().converged.all()
    assert "Imputed 5 empty cells" in result.notes[0] and not result.failures
    assert result.best_estimator.score(holed, Y) > 0.8
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["best_method"] == result.best_method


def test_imputation_sees_training_rows_only():
    result = run([Spy()], X.assign(a=X.a.mask(X.index % 2 == 0)))
    for seen, (train, _) in zip(Spy.fits, result.splits, strict=True):
        assert_allclose(seen[train % 2 == 0, 0], VALUES[train[train % 2 == 1], 0].mean())


def test_layouts_give_the_same_scores():
    parts = [t == TASK for t in range(4)]
    expected = run([Ridge(tol=1e-12)]).scores_by_split()
    for result in (
        run([Ridge()], pl.from_pandas(X), pl.Series(Y)),
        run([Ridge(tol=1e-12)], sparse.csc_array(X.to_numpy()), task=-1),
        run([Ridge()], [VALUES[rows] for rows in parts], [Y[rows] for rows in parts], task=None),
        run(
            [Ridge()],
            dict(enumerate(X[rows].iloc[:, :3] for rows in parts)),
            dict(enumerate(Y.reshape(4, 30))),
            task=None,
        ),
    ):
        pd.testing.assert_frame_equal(result.scores_by_split(), expected, check_like=True, rtol=1e-3)


def test_wide_targets():
    wide = np.column_stack([Y, 100 * VALUES[:, 0] + Y])
    result = run([MultiTaskLasso(0.01)], VALUES, wide, task=None)
    assert result.metric.name == "nmse" and not result.failures
    wide[:7, 0] = np.nan
    result = run([Ridge()], VALUES, wide, task=None)
    assert not result.failures and "7 unobserved" in result.notes[0]


@pytest.mark.parametrize("edges", [[0], [-1, 1]])
def test_classes(edges):
    labels = np.array(["a", "b", "c"])[np.digitize(Y, edges)]
    result = run({"plain": LogisticRegression()}, y=labels, metric="log_loss", n_splits=1)
    train, test = result.splits[0]
    model = LogisticRegression().fit(DUMMIES[train], labels[train])
    parts = [test[TASK[test] == task] for task in range(4)]
    expected = [log_loss(labels[r], model.predict_proba(DUMMIES[r]), labels=model.classes_) for r in parts]
    assert_allclose(result.scores_by_task()["plain"], expected)
    assert not result.failures and "One split" in result.verdict
    assert run(y=labels, loss="squared").summary().score.iloc[0] > 0.7


def test_undefined_scores_are_left_out_and_counted():
    result = run(y=(Y > 0) & (TASK > 0))
    assert result.summary().score.notna().all() and "3 of 12" in result.notes[0]


def test_a_class_that_training_never_saw():
    labels = np.where(np.arange(120) == 0, "a", np.where(Y > 0, "b", "c"))
    result = run(y=labels, splits=[(np.arange(1, 120, 2), np.arange(0, 120, 2))], metric="accuracy")
    assert result.summary().score.min() > 0.7


def test_failures_keep_the_rest():
    methods = {
        "[red]nan\x1b": Spy(np.nan),
        "wrong job": LogisticRegression(),
        "slow": Lasso(1e-9, max_iter=1),
    }
    result = run(methods, kind="regression")
    summary = result.summary()
    assert summary.status[list(methods)].tolist() == ["failed", "not applicable", "ok"]
    assert not summary.converged["slow"] and np.isnan(summary.score["wrong job"])
    assert r"[red]nan\x1b failed: ValueError" in str(result) and "slow did not converge" in str(result)


def test_weights_and_groups_reach_every_kind_of_method():
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [0.1, 1e4]}, cv=2)
    ours = MultiTaskRegressor("independent", alpha=0.01, intercept_pooling=0)
    methods = {
        "search": search,
        "piped": make_pipeline(FunctionTransformer(), ours),
        "knn": KNeighborsRegressor(),
    }
    groups = np.arange(120) // 3
    result = run(methods, sample_weight=np.arange(120) % 4, groups=groups)
    assert list(result.failures) == ["knn"] and (result.parameters().loc["search", "ridge__alpha"] == 0.1).all()
    assert_allclose(result.scores_by_split()["piped"], result.scores_by_split()["independent"])
    assert not any(set(groups[train]) & set(groups[test]) for train, test in result.splits)


def test_whole_tasks_are_held_out():
    with threadpool_limits(1):
        result = run([Ridge(), HistGradientBoostingRegressor(max_iter=3)], hold_out="tasks", n_splits=4)
    assert sorted(np.unique(TASK[test]).item() for _, test in result.splits) == [0, 1, 2, 3]
    assert not result.failures and result.scores_by_task().notna().all(axis=None)
    assert all(not set(TASK[train]) & set(TASK[test]) for train, test in run(hold_out="tasks").splits)


def test_workers_give_the_same_result_and_the_bar_goes_to_standard_error(capsys):
    methods = [registry.get_regularizer("l1q", q=3)]
    parallel = run(methods, splits=KFold(3, shuffle=True, random_state=0), n_jobs=2, progress=True)
    serial = run(methods, splits=parallel.splits)
    pd.testing.assert_frame_equal(parallel.scores_by_split(), serial.scores_by_split())
    printed = capsys.readouterr()
    assert "Comparing" in printed.err and not printed.out


def test_a_checkpoint_resumes_and_never_serves_other_work(tmp_path):
    Spy.stop_after = range(2, 3)
    with pytest.raises(KeyboardInterrupt):
        run([Spy()], checkpoint=tmp_path)
    Spy.stop_after = range(0)
    resumed = run([Spy()], checkpoint=tmp_path)
    assert len(Spy.fits) == 3 and run([Spy()], checkpoint=tmp_path).to_dict() == resumed.to_dict()
    pd.testing.assert_frame_equal(resumed.scores_by_task(), run([Spy()]).scores_by_task())
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:100])
    changes = [{}, {"y": Y + 1}, {"X": X.assign(a=1)}, {"random_state": 1}, {"columns": Columns(drop="a")}]
    for change in [*changes, {"methods": [Spy(1.0)]}]:
        Spy.fits = []
        run(**{"methods": [Spy()], "checkpoint": tmp_path, **change})
        assert len(Spy.fits) == 3


def test_edited_code_has_another_fingerprint():
    def version(source):
        return fingerprint(type("Mine", (BaseEstimator,), {"prox": eval(source)})())

    assert version("lambda x: x / 2") == version("lambda x: x / 2") != version("lambda x: x / 3")


def test_longest_first():
    jobs = [(label, split) for split in range(3) for label in "ab"]
    assert "".join(label for label, _ in longest_first(jobs, {"a": 1, "b": 2})) == "abbbaa"


def test_method_texts():
    assert parse_method("l1q:q=inf,alpha=[0.1, 1]:solver=admm") == (
        "l1q",
        {"q": np.inf, "alpha": [0.1, 1], "solver": "admm"},
    )
    assert list(label_methods("l21, l1q:q=[2,3],alpha=1,mean"))[:3] == ["l21", "l1q:q=[2,3],alpha=1", "mean"]
    assert list(label_methods([Ridge(), Ridge()])) == ["Ridge", "Ridge (2)", "independent", "pooled_slopes"]
    assert set(label_methods("all")) == {*registry.names("regularizer"), *registry.names("model")}


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (Y > 0, "classification"),
        (np.where(Y > 1, np.nan, np.sign(Y)), "classification"),
        (np.array(list("abcd"))[TASK], "classification"),
        (np.where(TASK == 0, "?", np.where(Y > 0, "1", "0")), "classification"),
        (TASK, "regression"),
        (["oops", *Y[1:]], "regression"),
    ],
)
def test_kind(y, kind):
    assert infer_kind(X, y, Columns(missing="?")) == kind


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["l12", Spy()]}, "l21"),
        ({"methods": [Spy(), "l1q:3"]}, "name:parameter=value"),
        ({"methods": [Spy()], "standardise": False}, "standardize"),
        ({"hold_out": "task"}, "hold_out"),
        ({"test_size": 30}, "fraction"),
        ({"X": X[::30], "y": Y[::30]}, "too few"),
        ({"y": TASK > 1}, "auc is undefined"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        run(**options)
    assert not Spy.fits
