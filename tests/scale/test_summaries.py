from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mtltoolbox as mtl
from mtltoolbox.data.inputs import InputWarning
from mtltoolbox.scale import TooLarge

IMPUTE = mtl.Columns(impute=True)
ROLES = {"task": "site", "target": "y", "weights": "w", "columns": IMPUTE}
FIXED = {"alpha": 0.05, "intercept_pooling": 2.0, "tol": 1e-12, "max_iter": 20_000}


def chunks(frame, size):
    return (frame.iloc[at : at + size].infer_objects() for at in range(0, len(frame), size))


def in_memory(table, *method, **settings):
    model = mtl.MultiTaskRegressor(*method, task="site", columns=IMPUTE, **settings)
    return model.fit(table.drop(columns=["y", "w"]), table.y, table.w)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("l21", {}),
        ("trace", {"task_weight": "equal"}),
        (mtl.get_regularizer("mean", ridge=0.01), {"unpenalized": ["a"]}),
        ("lasso", {"standardize": False}),
        ("pooled", {}),
    ],
)
def test_memory_chunks_and_merged_summaries_agree(table, method, settings):
    expected = in_memory(table, method, **FIXED, **settings)
    parts = [mtl.summarize(part, **ROLES) for part in chunks(table, 140)]
    for summaries in (mtl.summarize(chunks(table, 70), **ROLES), sum(parts), sum(parts[::-1])):
        model = mtl.MultiTaskRegressor(method, **FIXED, **settings).fit(summaries)
        assert model.solution_.objective == pytest.approx(expected.solution_.objective, rel=1e-8)
        np.testing.assert_allclose(model.predict(table), expected.predict(table), atol=1e-4)
        assert list(model.tasks_) == list(expected.tasks_)
        assert list(model.feature_names_) == list(expected.feature_names_)
        np.testing.assert_array_equal(model.schema_.unmeasured, expected.schema_.unmeasured)
        np.testing.assert_array_equal(model.schema_.n_imputed, expected.schema_.n_imputed)
        assert model.schema_.n_unobserved == expected.schema_.n_unobserved


@pytest.mark.parametrize("method", mtl.registry.names("regularizer"))
def test_every_regularizer_fits_summaries_as_it_fits_rows(table, method):
    table = table.dropna().drop(columns=["big", "colour"]).assign(site=lambda rows: rows.site.factorize()[0])
    regularizer = mtl.get_regularizer(method)
    settings = {"alpha": 0.1, "intercept_pooling": 0, "cv": 2}
    expected = in_memory(table, regularizer, **settings)
    summaries = mtl.summarize(chunks(table, 200), **ROLES, cv=2)
    model = mtl.MultiTaskRegressor(expected.regularizer_, **settings).fit(summaries)
    assert model.solution_.objective == pytest.approx(expected.solution_.objective, rel=1e-4)


def test_tuning_equals_tuning_on_the_same_folds_in_memory(table):
    table = table.assign(patient=np.arange(len(table)) % 40)
    summaries = mtl.summarize(chunks(table, 100), **ROLES, groups="patient")
    alone = [
        mtl.summarize(rows, **ROLES, groups="patient").sums.weight.sum(axis=0) for _, rows in table.groupby("patient")
    ]
    assert all(np.count_nonzero(weights) == 1 for weights in alone)
    fold = np.argmax(alone, axis=1)[table.patient]
    splits = [(fold != k, fold == k) for k in range(5)]
    expected = in_memory(table.drop(columns="patient"), "l21", cv=splits, tol=1e-10)
    model = mtl.MultiTaskRegressor("l21", tol=1e-10).fit(summaries)
    np.testing.assert_allclose(model.cv_results_.loss, expected.cv_results_.loss, rtol=1e-5)
    assert model.alpha_ == pytest.approx(expected.alpha_)


def test_folds_are_even_and_ignore_chunking_and_periods():
    n = 1000
    table = pd.DataFrame({"t": np.arange(n) // 500, "weekday": np.arange(n) % 5, "y": np.sin(np.arange(n))})
    whole, cut = (mtl.summarize(chunks(table, size), task="t", target="y").samples(True) for size in (n, 37))
    for (_, first), (_, second) in zip(whole.folds, cut.folds, strict=True):
        np.testing.assert_array_equal(first.targets.weight, [100, 100])
        np.testing.assert_allclose(first.xy, second.xy)
        np.testing.assert_allclose(first.mean_x, 2, atol=0.5)


def test_a_task_with_one_row_is_never_held_out(table):
    table.loc[1, ["site", "w"]] = "alone", 1.0
    samples = mtl.summarize(table, **ROLES).samples(True)
    assert [(train.targets.weight[0], test.targets.weight[0]) for train, test in samples.folds] == [(1, 0)] * 5


@pytest.mark.parametrize(
    "labels",
    [
        [10, 9, 2],
        pd.Categorical(["mid", "high", "low"], ["low", "mid", "high"], True),
        pd.date_range("2020", periods=3)[::-1],
    ],
)
def test_tasks_keep_their_order_whenever_they_arrive(labels):
    table = pd.DataFrame({"t": pd.Series(labels).repeat(4), "x": np.arange(12.0) ** 2, "y": np.sin(np.arange(12))})
    expected = mtl.MultiTaskRegressor("l21", task="t", **FIXED).fit(table[["t", "x"]], table.y)
    model = mtl.MultiTaskRegressor("l21", **FIXED).fit(mtl.summarize(chunks(table, 4), task="t", target="y"))
    assert list(model.tasks_) == list(expected.tasks_) and model.schema_.tasks_ordered
    np.testing.assert_allclose(model.predict(table), expected.predict(table), atol=1e-6)


def test_summaries_and_their_model_are_saved_and_loaded(table, tmp_path):
    first, second = (mtl.summarize(part, **ROLES) for part in chunks(table, 450))
    mtl.save(first, tmp_path / "site.mtl")
    model = mtl.MultiTaskRegressor().fit(mtl.load(tmp_path / "site.mtl") + second)
    mtl.save(model, tmp_path / "model.mtl")
    expected = mtl.MultiTaskRegressor().fit(first + second).predict(table)
    np.testing.assert_array_equal(mtl.load(tmp_path / "model.mtl").predict(table), expected)


def test_what_cannot_be_right_is_refused(table):
    summaries = mtl.summarize(table, **ROLES)
    for other, cause in [
        (mtl.summarize(table.drop(columns="a"), **ROLES), "the column 'a'"),
        (mtl.summarize(table, **ROLES, cv=3), "different cv"),
        (mtl.summarize(table.assign(colour=1.5), **ROLES), "numbers in one part"),
    ]:
        with pytest.raises(ValueError, match=cause):
            summaries + other
    for model, cause in [
        (mtl.MultiTaskRegressor(loss="huber"), "squared loss only"),
        (mtl.MultiTaskRegressor(cv=3), "Set cv=5"),
        (mtl.MultiTaskRegressor(columns=replace(IMPUTE, drop="a")), "made with columns"),
        (mtl.MultiTaskClassifier(), "MultiTaskRegressor only"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(summaries)
    with pytest.raises(ValueError, match=r"'holed' has .* empty cells"):
        mtl.summarize(table, task="site", target="y")
    table.loc[750, "a"] = np.inf
    with pytest.raises(ValueError, match="infinity in row 750"):
        mtl.summarize(chunks(table, 100), **ROLES)


def test_the_limit_on_size():
    table = pd.DataFrame(np.ones((3000, 100))).add_prefix("x").assign(t=np.arange(3000), y=1.0)
    with pytest.raises(TooLarge, match="100,000,000 numbers"):
        mtl.summarize(table, task="t", target="y")


def test_unlike_spreads_are_pointed_out(table):
    table.loc[table.site == "u", "y"] *= 1000
    with pytest.warns(InputWarning, match="differ in spread"):
        mtl.MultiTaskRegressor(**FIXED).fit(mtl.summarize(table, **ROLES))
