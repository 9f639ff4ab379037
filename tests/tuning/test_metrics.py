from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics as reference

from mtltoolbox.data.tasks import Labels, TaskData
from mtltoolbox.tuning.metrics import METRICS, get_metric

RANDOM = np.random.default_rng(0)
TASK, WEIGHTS = RANDOM.integers(3, size=150), RANDOM.integers(4, size=150).astype(float)
VALUES, NOISY = RANDOM.normal(size=(2, 150))
CLASSES, THREE = RANDOM.integers(2, size=150), RANDOM.integers(3, size=150)
CHANCES, SHARES = RANDOM.integers(1, 10, 150) / 10, softmax(RANDOM.normal(size=(150, 3)), axis=1)


def make(y):
    return TaskData(np.ones((150, 1)), y * 1.0, TASK, WEIGHTS, Labels(pd.RangeIndex(3), ("x",)))


def by_task(function, y, predicted, **options):
    rows = [t == TASK for t in range(3)]
    return [function(y[r], predicted[r], sample_weight=WEIGHTS[r], **options) for r in rows]


@pytest.mark.parametrize(
    ("name", "function", "y", "ours", "theirs"),
    [
        ("rmse", reference.root_mean_squared_error, VALUES, NOISY, NOISY),
        ("mse", reference.mean_squared_error, VALUES, NOISY, NOISY),
        ("mae", reference.mean_absolute_error, VALUES, NOISY, NOISY),
        ("r2", reference.r2_score, VALUES, NOISY, NOISY),
        ("auc", reference.roc_auc_score, CLASSES, CHANCES, CHANCES),
        ("log_loss", reference.log_loss, CLASSES, CHANCES, CHANCES),
        ("accuracy", reference.accuracy_score, CLASSES, NOISY, NOISY > 0),
        ("log_loss", reference.log_loss, THREE, SHARES, SHARES),
        ("accuracy", reference.accuracy_score, THREE, SHARES, SHARES.argmax(axis=1)),
    ],
)
def test_names_and_functions_agree_with_scikit_learn(name, function, y, ours, theirs):
    data = make(2 * y - 1 if y is CLASSES else y)
    named, probed = (get_metric(metric, classes=y is not VALUES) for metric in (name, function))
    assert (probed.higher_is_better, probed.needs) == (named.higher_is_better, named.needs)
    for metric in (named, probed):
        np.testing.assert_allclose(metric(data, ours), by_task(function, y, theirs))


def test_auc_of_many_classes():
    expected = by_task(reference.roc_auc_score, THREE, SHARES, multi_class="ovr")
    np.testing.assert_allclose(METRICS["auc"](make(THREE), SHARES), expected)


def test_a_wide_y_with_holes_scores_as_its_long_table():
    Y = np.where(TASK[:, None] == np.arange(3), VALUES[:, None], np.nan)
    wide = METRICS["nmse"](replace(make(Y), task=None), np.tile(NOISY, (3, 1)).T)
    np.testing.assert_allclose(1 - wide, by_task(reference.r2_score, VALUES, NOISY))


@pytest.mark.parametrize(("name", "y", "constant"), [("nmse", VALUES, 0.1), ("auc", 2 * CLASSES - 1, 1)])
def test_undefined_is_nan(name, y, constant):
    y = np.select([TASK == 0, TASK == 1], [constant, np.nan], y)
    assert np.isnan(METRICS[name](make(y), NOISY)).tolist() == [True, True, False]


def test_defaults_and_refusals():
    defaults = [get_metric(None, classes=c, wide=w).name for c, w in [(0, 0), (0, 1), (1, 0), (1, 1)]]
    assert defaults == ["rmse", "nmse", "auc", "auc"]
    with pytest.raises(ValueError, match="rmse"):
        get_metric("rsme", classes=False)
    with pytest.raises(ValueError, match="not a metric for regression"):
        get_metric("auc", classes=False)
    with pytest.raises(ValueError, match="make_metric"):
        get_metric(lambda y, predicted: 1.0, classes=False)
