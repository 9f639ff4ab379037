import os
import signal
from contextlib import suppress

import joblib
import numpy as np
import pytest

import mtltoolbox as mtl

dd = pytest.importorskip("dask.dataframe")
dask, distributed = pytest.importorskip("dask"), pytest.importorskip("distributed")

SETTINGS = {"task": "site", "columns": mtl.Columns(drop=["y", "w"], impute=True)}
FIXED = {"alpha": 0.02, "intercept_pooling": 2.0, "tol": 1e-11}


def with_target(table, loss):
    if loss == "logistic":
        return table.assign(y=np.sign(table.y - 1).map({1: "ill", -1: "well"}))
    return table.assign(y=np.exp(table.y / 3).round()) if loss == "poisson" else table


def fit(rows, method, loss, groups=None, **settings):
    kind = mtl.MultiTaskClassifier if loss == "logistic" else mtl.MultiTaskRegressor
    return kind(method, loss=loss, **SETTINGS, **settings).fit(rows, rows.y, rows.w, groups)


@pytest.fixture
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
@pytest.mark.parametrize(
    ("method", "settings"), [("l21", {}), (mtl.get_regularizer("mean", ridge=0.01), {"task_weight": "equal"})]
)
def test_dask_agrees_with_memory_and_its_gap_is_true(table, in_this_thread, method, settings, loss):
    table = with_target(table, loss)
    frame, expected = dd.from_pandas(table, 3), fit(table, method, loss, **FIXED, **settings)
    model = fit(frame, method, loss, **FIXED, **settings)
    assert model.solution_.objective == pytest.approx(expected.solution_.objective, rel=1e-8)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-4)
    assert model.score(table, table.y) == pytest.approx(expected.score(table, table.y), abs=1e-4)
    assert (model.solution_.history - model.solution_.errors <= expected.solution_.objective * (1 + 1e-8)).all()


def test_a_newton_step_takes_one_pass(table, in_this_thread, monkeypatch):
    from mtltoolbox.scale import cluster

    passes, one_pass = [], cluster._pass
    monkeypatch.setattr(cluster, "_pass", lambda *arguments: passes.append(1) or one_pass(*arguments))
    frame = dd.from_pandas(with_target(table, "logistic"), 2)
    model = fit(frame, "l21", "logistic", **FIXED | {"intercept_pooling": 0})
    assert len(passes) <= model.n_iter_ + 2


def test_logistic_tuning_equals_tuning_on_the_same_folds_in_memory(table, in_this_thread):
    from mtltoolbox.scale.dealing import label_keys

    table = with_target(table, "logistic")
    frame, settings = dd.from_pandas(table, 2), {"alpha": [0.1, 0.01], "intercept_pooling": 0, "tol": 1e-9}
    model = fit(frame, "l21", "logistic", (frame.a * 20).round(), cv=2, **settings)
    fold = label_keys((table.a * 20).round().to_numpy(), 0) % 2
    expected = fit(table, "l21", "logistic", cv=[(fold != k, fold == k) for k in range(2)], **settings)
    np.testing.assert_allclose(model.cv_results_.loss, expected.cv_results_.loss, rtol=1e-4)


def test_what_dask_cannot_fit_is_refused(table, in_this_thread):
    frame = dd.from_pandas(table, 2)
    with pytest.raises(ValueError, match="not huber"):
        fit(frame, "l21", "huber")
    with pytest.raises(ValueError, match="at least zero"):
        fit(frame, "l21", "poisson")
    with pytest.raises(ValueError, match="y must be a Dask Series"):
        mtl.MultiTaskRegressor(**SETTINGS).fit(frame, table.y)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    options |= {"worker_dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


class Killer(distributed.WorkerPlugin):
    """Kills the first worker to start its nth task, and leaves a file to say so."""

    name = "killer"

    def __init__(self, path, nth):
        self.path, self.left = path, nth

    def transition(self, key, start, finish, **_):
        self.left -= finish == "executing"
        if self.left == 0:
            with suppress(FileExistsError):
                self.path.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_worker_leaves_a_fit_unchanged(table, client, tmp_path):
    frame = dd.from_pandas(with_target(table, "logistic"), 4)
    with dask.config.set(scheduler="synchronous"):
        expected = fit(frame, "l21", "logistic", **FIXED)
    client.register_plugin(Killer(tmp_path / "killed", 35))
    model = fit(frame, "l21", "logistic", **FIXED)
    assert (tmp_path / "killed").exists()
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=0, atol=1e-12)


def test_a_killed_worker_leaves_a_comparison_unchanged(table, client, tmp_path):
    table = table.dropna()
    X, settings = table[["site", "a", "big"]], {"task": "site", "n_splits": 4}
    expected = mtl.compare(["mean", "l21"], X, table.y, **settings, n_jobs=1)
    client.wait_for_workers(2)
    client.register_plugin(Killer(tmp_path / "killed", 2))
    with joblib.parallel_config(backend="dask"):
        result = mtl.compare(["mean", "l21"], X, table.y, **settings, n_jobs=-1)
    assert (tmp_path / "killed").exists()
    np.testing.assert_allclose(result.summary().score, expected.summary().score, rtol=1e-12)


def test_tuning_spreads_through_joblib(table, client):
    settings = {"alpha": [1.0, 0.1, 0.01], "intercept_pooling": 0, "cv": 2}
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream() as stream:
        model = fit(table, "l21", "squared", n_jobs=-1, **settings)
    assert stream.data
    np.testing.assert_allclose(model.cv_results_.loss, fit(table, "l21", "squared", **settings).cv_results_.loss)
