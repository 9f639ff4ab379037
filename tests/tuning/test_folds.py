import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from mtltoolbox.data.tasks import Labels, TaskData
from mtltoolbox.tuning.folds import make_folds, make_splits


def make(task=None, y=None, weights=None, groups=None):
    y = np.ones(len(task)) if y is None else np.asarray(y, dtype=float)
    labels = Labels(pd.RangeIndex(y.shape[1] if task is None else max(task) + 1), ("x",))
    weights = np.ones(len(y)) if weights is None else weights
    return TaskData(np.ones((len(y), 1)), y, None if task is None else np.array(task), weights, labels, groups)


def folds(data, cv=5, classes=False):
    return make_folds(data, cv, classes=classes, random_state=0)


def splits(data, test_size=0.3, classes=False):
    return make_splits(data, 20, test_size, classes=classes, random_state=0)


RANDOM = np.random.default_rng(0)
TASK = RANDOM.permutation(np.repeat(np.arange(6), [2, 3, 7, 20, 50, 118]))
SIGNS = np.where(RANDOM.random(200) < 0.2, 1, -1)


def test_folds_partition_every_task_and_class_evenly():
    found = folds(make(TASK, SIGNS), classes=True)
    assert sorted(np.concatenate([test for _, test in found])) == list(range(200))
    assert all(sorted([*train, *test]) == list(range(200)) for train, test in found)
    for strata in (TASK, 2 * TASK + (SIGNS > 0)):
        counts = np.array([np.bincount(strata[test], minlength=12) for _, test in found])
        assert np.ptp(counts, axis=0).max() == 1


def test_splits_hold_out_the_share_of_every_task_and_class():
    found = splits(make(TASK, SIGNS), classes=True)
    assert len({tuple(test) for _, test in found}) == 20
    for strata in (TASK, 2 * TASK + (SIGNS > 0)):
        for _, test in found:
            expected = 0.3 * np.bincount(strata, minlength=12)
            assert np.abs(np.bincount(strata[test], minlength=12) - expected).max() < 1


def test_every_task_keeps_a_training_row():
    data = make([0, 1, 1, 2, 2, 2, 3])
    assert all(set(data.task[train]) == {0, 1, 2, 3} for train, _ in folds(data) + splits(data, 0.9))


def test_few_rows_give_fewer_folds_or_none():
    assert len(folds(make([0, 0, 0]))) == 3
    assert folds(make([0])) == folds(make([0, 1, 2])) == splits(make([0])) == splits(make([0, 1])) == []
    assert all(len(test) == 1 for _, test in splits(make([0, 0]), 0.01))


def test_rows_without_weight_or_target_take_no_place():
    padded = make([*TASK, 0, 5], [*SIGNS, np.nan, 1], np.append(np.ones(201), 0))
    for draw in (folds, splits):
        np.testing.assert_equal(draw(padded, classes=True), draw(make(TASK, SIGNS), classes=True))


@pytest.mark.parametrize("groups", [np.arange(200) % 17, TASK * 3 + np.arange(200) % 3, TASK])
def test_groups_stay_together(groups):
    data = make(TASK, groups=groups)
    for found in (folds(data), splits(data), folds(data, GroupKFold(3))):
        assert len(found) >= 3
        assert not any(set(groups[train]) & set(groups[test]) for train, test in found)


def test_a_wide_y_is_split_by_rows_and_its_rarest_label():
    Y = np.column_stack([SIGNS, np.where(np.arange(200) < 5, 1, -1), np.full(200, np.nan)])
    Y[7, 2] = 1
    for train, test in folds(make(y=Y), classes=True):
        assert (Y[test, 1] > 0).sum() == 1 and 7 in train


def test_splitters_and_given_splits():
    data = make(np.arange(40) // 20)
    assert all(data.task[test].sum() == 5 for _, test in folds(data, StratifiedKFold(4)))
    np.testing.assert_equal(folds(data, KFold(2).split(data.X)), list(KFold(2).split(data.X)))


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (1, "2 or more"),
        ("five", "2 or more"),
        ([([0, 1], [1])], "row 1"),
        ([([0], [9])], "0 to 3"),
        (KFold(2), "group"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_bad_splits_are_refused(cv, message):
    with pytest.raises(ValueError, match=message):
        folds(make([0, 0, 0, 0], groups=np.array([0, 1, 0, 1])), cv)
