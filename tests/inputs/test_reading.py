import dataclasses
import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from mtltoolbox.data.inputs import Columns, InputWarning, read

pytestmark = pytest.mark.filterwarnings("error")

N = 60
TASK = np.arange(N) % 3
VALUES = np.random.default_rng(0).integers(0, 9, (N, 3)).astype(float)
Y = np.random.default_rng(1).normal(size=N)
MATRIX = np.column_stack([TASK, VALUES])


def frame(**columns):
    return pd.DataFrame(MATRIX, columns=["t", "a", "b", "c"]).assign(**columns)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def changed(values, row, value):
    values = np.array(values, dtype=float if isinstance(value, float) else object)
    values[row] = value
    return values


FORMS = {
    "uint8": lambda X: X.astype(np.uint8),
    "float32": lambda X: X.astype(np.float32),
    "object": lambda X: X.astype(object),
    "lists": lambda X: X.tolist(),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "pandas": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).convert_dtypes(),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_container_gives_the_same_data(form):
    X = FORMS[form](MATRIX)
    data, schema = read(X, Y, task=0)
    assert sparse.issparse(data.X) == sparse.issparse(X) and data.X.dtype == np.float64
    for encoded in (data, schema.encode(X)):
        assert_array_equal(dense(encoded.X), VALUES)
        assert_array_equal(encoded.task, TASK)
    Xs = [FORMS[form](VALUES[t == TASK]) for t in range(3)]
    data, schema = read(Xs, [Y[t == TASK] for t in range(3)])
    assert sparse.issparse(data.X) == sparse.issparse(X)
    assert_array_equal(dense(data.X), VALUES[np.argsort(TASK, kind="stable")])
    assert_array_equal(schema.encode(Xs).rows.restore(data.y)[1], Y[TASK == 1])


def test_numbers_are_neither_copied_nor_changed():
    X, y, weights = MATRIX.copy(), Y.copy(), (np.arange(N) > 3) * 1.0
    for array in (X, y, weights):
        array.flags.writeable = False
    assert np.shares_memory(read(X, y, weights, task=0)[0].X, X)
    assert np.shares_memory(read(pd.DataFrame(X, copy=False), y, task=0)[0].X, X)
    read(X, y, weights, task=0, columns=Columns(missing=3, impute=True))
    assert_array_equal(X, MATRIX)


DAYS = [datetime.date(2020, 1, day) for day in (1, 2, 10)]


@pytest.mark.parametrize(
    ("labels", "ordered"),
    [
        (pd.Series(["007", "7", "NA"]), False),
        (pd.Series([2, 10, 30]), True),
        (pd.Series(DAYS), True),
        (pd.Series(pd.to_datetime(DAYS).tz_localize("Europe/Paris")), True),
        (pd.Series(pd.period_range("2020-09", periods=3, freq="M")), True),
        (pd.Series(pd.Categorical(["K", "1", "2"], ["K", "1", "2", "3"], ordered=True)), True),
        (pd.Series(pd.Categorical(["a", "b", "c"], ["c", "b", "a"])), False),
        (pd.Series(pd.Categorical([0.5, 1.5, 2.0])), True),
        (pd.Series([1, 2, "x"]), False),
    ],
)
def test_task_labels_of_any_type(labels, ordered):
    X = frame(t=labels.iloc[TASK].reset_index(drop=True))[::-1]
    data, schema = read(X, Y, task="t")
    assert_array_equal(data.task, TASK[::-1])
    assert_array_equal(schema.encode(X[1:3]).task, [1, 0])
    assert data.labels.ordered == ordered and schema.tasks.dtype != object


def test_categories_have_readable_names_and_are_coded_alike_later():
    X = frame(a=np.where(TASK == 0, "red", "blue"), c=np.arange(N) % 2 + 5.0, junk=np.inf)
    data, schema = read(pl.from_pandas(X), Y, task="t", columns=Columns(categorical="c", drop=["junk"]))
    assert data.labels.features == ("a=blue", "a=red", "b", "c=5", "c=6")
    assert data.labels.columns == ("a", "a", "b", "c", "c")
    assert_array_equal(data.X[0], [0, 1, VALUES[0, 1], 1, 0])
    assert schema.roles() == {"t": "task", "a": "category", "b": "number", "c": "category", "junk": "dropped"}
    assert_array_equal(schema.encode(X.loc[[4], ["c", "b", "a", "t"]]).X, data.X[[4]])
    with pytest.warns(InputWarning, match="'green'"):
        assert_allclose(schema.encode(X.assign(a="green")).X[0, :2], [2 / 3, 1 / 3])


def test_sparse_stays_sparse_with_categories_and_imputation():
    X, columns = changed(MATRIX, (4, 1), np.nan), Columns(categorical=2, missing={3: 8}, impute=True)
    data, _ = read(sparse.csr_array(X), Y, task=0, columns=columns)
    assert data.X.format == "csr"
    assert_allclose(data.X.toarray(), read(X, Y, task=0, columns=columns)[0].X)


def test_missing_codes_and_imputation_from_the_fitted_rows():
    X = frame(a=changed(VALUES[:, 0].astype(str), 0, "?"), b=changed(VALUES[:, 1] + 1, 1, 0.0))
    X["c"] = changed(np.where(TASK == 0, "u", "v"), 3, "?")
    weights = np.arange(N) % 4 + 1.0
    columns = Columns(missing=["?", -999, {"b": 0}], impute=True)
    data, schema = read(X, changed(Y, 5, -999.0), weights, task="t", columns=columns)
    rows = np.setdiff1d(np.arange(N), [0, 5])
    assert data.X[0, 0] == pytest.approx(np.average(VALUES[rows, 0], weights=weights[rows]))
    assert data.X[1, 1] > 1 and np.isnan(data.y[5]) and schema.n_unobserved == 1
    assert_array_equal(data.X[3, 2:], [0, 1])
    assert_array_equal(schema.n_imputed, [1, 1, 1, 1])
    assert_array_equal(schema.encode(X[:4]).X, data.X[:4])


def test_imputing_keeps_a_constant_constant():
    data, _ = read(frame(a=changed([0.1] * N, 2, np.nan)), Y, task="t", columns=Columns(impute=True))
    assert np.ptp(data.X[:, 0]) == 0


def test_features_that_a_task_never_measured():
    Xs = {"p": frame()[["a", "b"]], "q": frame(b=changed(Y, 0, np.nan))[["b"]]}
    _, schema = read(Xs, {"q": Y, "p": Y}, columns=Columns(impute=True))
    assert_array_equal(schema.unmeasured, [[False, False], [True, False]])
    wide = np.column_stack([Y, np.where(TASK == 0, Y, np.nan)])
    _, schema = read(frame(a=np.where(TASK == 0, np.nan, 1))[["a", "b"]], wide, columns=Columns(impute=True))
    assert_array_equal(schema.unmeasured, [[False, False], [True, False]])


@pytest.mark.parametrize("classify", [False, True])
def test_weight_zero_is_no_row(classify):
    X, y = frame(a=np.where(Y > 0, "u", "v"), b=changed(Y, 9, np.nan)), (Y > 0.3) * 1.0
    extra = pd.DataFrame({"t": [-1, 1], "a": ["w", None], "b": [1e6, np.nan], "c": [0.0, 0.0]})
    options = {"task": "t", "columns": Columns(impute=True), "classify": classify}
    plain, _ = read(X, y, **options)
    padded, _ = read(pd.concat([X, extra]), np.append(y, [7, 7]), np.append(np.ones(N), [0, 0]), **options)
    assert padded.labels.features == plain.labels.features and padded.labels.tasks.equals(plain.labels.tasks)
    assert_allclose(padded.X[:N], plain.X)
    assert_array_equal(padded.y, np.append(plain.y, [np.nan, np.nan]))
    assert_array_equal(padded.task[:N], plain.task)


def test_wide_labels_with_holes():
    labels = pd.DataFrame({"sad": changed(Y > 0, 0, None), "calm": Y > 1})
    data, schema = read(VALUES, labels, classify=True)
    assert data.task is None and list(data.labels.tasks) == ["sad", "calm"]
    assert schema.classes.tolist() == [False, True] and np.isnan(data.y[0, 0])
    assert_array_equal(data.y[1:], np.sign(np.column_stack([Y, Y - 1]))[1:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": frame(a=[f"id{i}" for i in range(N)])}, r"'a' looks like an id.*drop=\['a'\]"),
        ({"X": frame(a=changed(Y.astype(str), 7, "n/a"))}, r"'a' should hold numbers, but row 7 holds 'n/a'"),
        ({"X": frame(a=changed(TASK, 7, "?"))}, r"row 7 holds '\?'.*missing="),
        ({"X": frame(a=pd.date_range("2020", periods=N))}, "'a' holds dates"),
        ({"X": frame(b=changed(Y, 4, np.nan))}, r"'b' has 1 empty.*row 4.*impute=True"),
        ({"X": frame(b=changed(["u"] * N, 4, " "))}, r"'b' has 1 empty.*row 4"),
        ({"X": frame(b=changed(Y, 4, np.inf))}, "'b' holds infinity in row 4"),
        ({"X": sparse.csr_array(changed(MATRIX, (4, 2), np.inf)), "task": 0}, "'x2' holds infinity in row 4"),
        ({"y": changed(Y, 4, -np.inf)}, "y holds infinity in row 4"),
        ({"y": changed(Y, 4, "high")}, "row 4 holds 'high'"),
        ({"y": Y[1:]}, "60 rows"),
        ({"y": np.column_stack([Y, Y])}, "remove task="),
        ({"y": np.ones(N), "classify": True}, "one class"),
        ({"X": frame(t=changed(TASK, 8, np.nan))}, "missing in row 8"),
        ({"X": frame(t=(TASK - 1) / TASK.std())}, "ColumnTransformer"),
        ({"X": frame().rename(columns={"b": "a"})}, "more than one column called 'a'"),
        ({"X": frame(school=1), "task": "shool"}, "no column 'shool'.*school"),
        ({"sample_weight": changed(np.ones(N), 3, -1.0)}, "row 3"),
        ({"groups": changed(TASK, 3, None)}, "row 3"),
        ({"X": [VALUES, VALUES[:, :2]], "y": [Y, Y], "task": None}, "Task 1 has 2 features"),
        ({"X": [VALUES, VALUES], "y": [Y, changed(Y, 2, np.inf)], "task": None}, "row 2 of task 1"),
        ({"X": {"p": VALUES}, "y": {"p": Y, "q": Y}, "task": None}, "only one has 'q'"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        read(**{"X": frame(), "y": Y, "task": "t", **arguments})


def test_columns_are_never_matched_by_position_once_named():
    _, schema = read(frame(), Y, task="t")
    with pytest.raises(ValueError, match=r"lacks.*'b'"):
        schema.encode(frame().rename(columns={"b": "B"}))
    with pytest.raises(ValueError, match="no names"):
        schema.encode(MATRIX)
    _, schema = read(pd.DataFrame(MATRIX), Y, task=0)
    assert_array_equal(schema.encode(pd.DataFrame(MATRIX)[[3, 1, 0, 2]]).X, VALUES)


def test_warnings():
    with pytest.warns(UserWarning, match="one task"):
        read(VALUES, Y)
    with pytest.warns(UserWarning, match="tenfold.*wide Y"):
        read(MATRIX, Y * np.where(TASK == 0, 30, 1), task=0)
    random = np.random.default_rng(0)
    read(np.column_stack([np.arange(80_000) // 8, np.ones(80_000)]), random.normal(size=80_000), task=0)


def test_a_schema_holds_plain_data_only():
    def is_plain(value):
        if dataclasses.is_dataclass(value):
            return all(map(is_plain, vars(value).values()))
        if isinstance(value, tuple):
            return all(map(is_plain, value))
        return value.dtype != object if isinstance(value, np.ndarray) else type(value) in plain_types

    plain_types = (str, int, bool, type(None))
    X = frame(t=np.array(list("xyz"))[TASK], a=np.where(Y > 0, "u", None))
    columns = Columns(missing={"b": 1}, impute=True)
    assert is_plain(read(X, pd.Series(np.where(Y > 0, "p", "q")), task="t", columns=columns, classify=True)[1])
