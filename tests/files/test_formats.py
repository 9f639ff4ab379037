import datetime

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from mtltoolbox.data.files import (
    ReadOptions,
    delimited,
    parquet,
    read_chunks,
    read_table,
    reading,
    task_column,
)

TASK = ReadOptions(task="task")
WRITERS = {"csv": pd.DataFrame.to_csv, "parquet": pd.DataFrame.to_parquet, "xlsx": pd.DataFrame.to_excel}


def save(frame, path):
    WRITERS[path.suffix[1:]](frame, path, index=False)
    return path


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(
    ("tasks", "labels"),
    [
        ([10, 9, 10], ["10", "9", "10"]),
        (["007", "7", "NA"], ["007", "7", "NA"]),
        ([datetime.datetime(2024, 1, day) for day in (2, 1, 2)], ["2024-01-02", "2024-01-01", "2024-01-02"]),
    ],
)
def test_every_format_gives_the_same(tmp_path, suffix, tasks, labels):
    frame = pd.DataFrame({"task": tasks, "x": [1.234, None, 3], "on": [True, False, True], "n": [1, 2, 3]})
    table = read_table(save(frame, tmp_path / f"table.{suffix}"), TASK)
    assert table["task"].tolist() == labels
    assert table["task"].cat.ordered == ("NA" not in labels)
    assert table["on"].tolist() == ["True", "False", "True"]
    pd.testing.assert_frame_equal(table[["x", "n"]], frame[["x", "n"]].astype(float))


def test_parquet_keeps_a_stated_order_and_leaves_out_the_index(tmp_path):
    grades = pd.Categorical(["1", "K", "2"], ["K", "1", "2"], ordered=True)
    pd.DataFrame({"task": grades}, index=[5, 1, 2]).to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet", TASK)
    assert list(table) == ["task"]
    assert table["task"].sort_values().tolist() == ["K", "1", "2"]


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["hello"]}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame({"task": [1, 2], "x": [3, "oops"]}).to_excel(book, sheet_name="Data", index=False, startrow=2)
    with pytest.raises(ValueError, match=r"one of the sheets \['Notes', 'Data'\]"):
        read_table(path)
    with pytest.raises(ValueError, match="'oops' in row 5"):
        read_table(path, TASK)
    assert list(read_table(path, ReadOptions(sheet="notes"))) == ["note"]


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "mat"])
@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n" * 50])
def test_foreign_files(tmp_path, suffix, content):
    (path := tmp_path / f"table.{suffix}").write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        read_table(path)


def cells(*matrices):
    array = np.empty(len(matrices), dtype=object)
    for position, matrix in enumerate(matrices):
        array[position] = matrix
    return array


def test_matlab(tmp_path):
    path, Y = tmp_path / "data.mat", cells(np.array([[1], [2]]), np.array([[3]]))
    savemat(path, {"X": cells(np.eye(2, dtype="uint8"), np.array([[4, 5]])), "Y": Y})
    assert read_table(path).to_dict("list") == {
        "task": list("112"),
        "x1": [1, 0, 4],
        "x2": [0, 1, 5],
        "y": [1, 2, 3],
    }
    assert task_column(path) == "task"

    savemat(path, {"X": cells(sparse.eye_array(2).tocsc(), sparse.csc_array([[4.0, 5.0]])), "Y": Y})
    X, y = read_table(path)
    assert (X["2"].toarray().tolist(), y["1"].tolist()) == ([[4, 5]], [1, 2])
    with pytest.raises(ValueError, match="read whole"):
        next(read_chunks(path))

    savemat(path, {"X": cells(np.eye(2), np.eye(2)), "Y": Y})
    with pytest.raises(ValueError, match=r"X\{2\} is \(2, 2\) and Y\{2\} is \(1, 1\)"):
        read_table(path)


@pytest.fixture
def files(tmp_path):
    def write(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return [tmp_path / f"{name}.csv" for name in texts]

    return write


def test_one_file_a_task(files):
    paths = files(north="x,kind\n1.5,\n", south="Kind;X\na;2,5\n")
    table = read_table(paths)
    assert table[["task", "x"]].to_dict("list") == {"task": ["north", "south"], "x": [1.5, 2.5]}
    assert table["kind"].cat.codes.tolist() == [-1, 0]
    assert read_table(paths[1], ReadOptions(file_per_task=True))["task"].tolist() == ["south"]


def test_files_that_hold_their_tasks_are_stacked(files):
    table = read_table(files(a="task,x\n10,1\n", b="task,x\n9,2\n"), TASK)
    assert table.sort_values("task")["x"].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("x,y\n1,2\n", "x,y,z\n1,2,3\n", r"\['z'\] are not in the first file"),
        ("x,y,z\n1,2,3\n", "x,y\n1,2\n", "no column 'z'"),
        ("x,y\n1,2\n", "x,y\n1,absent\n", "'absent' in row 2"),
        ("x,y\n1,absent\n", "x,y\n1,2\n", "'absent' in an earlier file"),
        ("x,y\n1,None\n", "x,y\n1,mild\n", "'None'.*`categorical`"),
    ],
)
def test_files_that_disagree(files, first, second, message):
    with pytest.raises(ValueError, match=r"b\.csv: .*" + message):
        read_table(files(a=first, b=second))


def test_a_file_given_twice(files):
    with pytest.raises(ValueError, match="More than one file"):
        read_table(files(a="x,y\n1,2\n") * 2)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_chunks_add_up_to_the_table(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(delimited, "MAX_LINE_BYTES", 5000)
    monkeypatch.setattr(parquet, "_CHUNK_CELLS", 1)
    frame = pd.DataFrame({"task": np.arange(3000) // 100, "x": np.arange(3000) / 4})
    path = save(frame, tmp_path / f"table.{suffix}")
    chunks = list(read_chunks(path, TASK))
    assert len(chunks) >= 3
    for table in (pd.concat(chunks), read_table(path, TASK)):
        pd.testing.assert_frame_equal(table.astype(frame.dtypes), frame)
    assert list(read_table(path, TASK)["task"].cat.categories) == list(map(str, range(30)))

    frame.loc[2500, "x"] = np.inf
    with pytest.raises(ValueError, match="row 2502" if suffix == "csv" else "row 2501"):
        list(read_chunks(save(frame, path), TASK))


@pytest.mark.parametrize("suffix", WRITERS)
def test_only_chunks_pass_the_size_limit(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(reading, "MAX_CELLS", 5)
    path = save(pd.DataFrame({"a": [1, 2, 3], "b": 0}), tmp_path / f"table.{suffix}")
    with pytest.raises(ValueError, match="6 cells are more than the limit of 5"):
        read_table(path)
    assert next(read_chunks(path)).shape == (3, 2)
