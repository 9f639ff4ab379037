import io
import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import mtltoolbox as mtl
from mtltoolbox.cli import app
from mtltoolbox.data.files import delimited, parquet, reading

FIT = "--task site --target y --weights w --method l21:intercept_pooling=2,tol=1e-12 --alpha 0.05"


def run(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


@pytest.fixture
def stream(tmp_path, monkeypatch):
    """Call it to make every file count as large, with chunks of some hundred rows."""
    monkeypatch.chdir(tmp_path)

    def start():
        monkeypatch.setattr(reading, "STREAMED_CELLS", 0)
        monkeypatch.setattr(parquet, "_CHUNK_CELLS", 0)
        monkeypatch.setattr(delimited, "MAX_LINE_BYTES", 20_000)

    return start


@pytest.fixture
def rows(table):
    """Numbered tasks arrive out of order, and the first chunk of a CSV file has no colour."""
    rows = pd.concat([table] * 3).sort_values(["colour", "site"], na_position="first")
    return rows.assign(site=rows.site.map({"b": 10, "c": 9, "d": 100, "m": 2, "u": 1, "x": 33}))


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_streamed_files_give_the_same_model_and_predictions(rows, stream, name):
    rows.to_csv(name, index=False) if name.endswith("csv") else rows.to_parquet(name, index=False)
    whole, expected = run(f"fit {name} {FIT} -o whole.mtl"), run(f"predict whole.mtl {name} --keep y")
    stream()
    assert sum(1 for _ in reading.read_chunks(name)) > 2
    streamed = run(f"fit {name} {FIT} -o streamed.mtl")
    assert "and streamed" in streamed.stderr and "and streamed" not in whole.stderr
    first, second = mtl.load("whole.mtl"), mtl.load("streamed.mtl")
    assert second.solution_.objective == pytest.approx(first.solution_.objective, rel=1e-8)
    assert list(first.tasks_) == list(second.tasks_) and first.schema_.tasks_ordered == second.schema_.tasks_ordered
    assert first.schema_.roles() == second.schema_.roles()
    assert first.schema_.imputed_by_column() == second.schema_.imputed_by_column()
    assert run(f"predict whole.mtl {name} --keep y").stdout == expected.stdout
    assert run(f"predict streamed.mtl {name} -o out.parquet").exit_code == 0
    truth = pd.read_csv(io.StringIO(expected.stdout)).prediction
    np.testing.assert_allclose(pd.read_parquet("out.parquet").prediction, truth, atol=1e-4)


@pytest.mark.parametrize(("column", "value"), [("a", "oops"), ("site", None), ("w", -1)])
def test_a_late_fault_gets_the_same_message(rows, stream, tmp_path, column, value):
    rows = rows.reset_index(drop=True).astype({column: object})
    rows.loc[2500, column] = value
    rows.to_csv("rows.csv", index=False)
    whole = run(f"fit rows.csv {FIT} -o model.mtl")
    stream()
    streamed = run(f"fit rows.csv {FIT} -o model.mtl")
    assert streamed.exit_code == 1 and "2502" in streamed.stderr and not (tmp_path / "model.mtl").exists()
    assert streamed.stderr.partition("Error")[2] == whole.stderr.partition("Error")[2]


def test_a_target_that_starts_constant_is_not_taken_for_regression(rows, stream):
    rows.assign(y=1 * (rows.y > 1)).sort_values("y").to_csv("rows.csv", index=False)
    stream()
    assert "read into memory" in run("fit rows.csv --task site --target y --method l21 --alpha 1 -o m.mtl").stderr
    assert list(mtl.load("m.mtl").classes_) == [0, 1]


def test_the_commands_tell_summaries_from_a_model(table, stream):
    mtl.save(mtl.summarize(table.dropna(), task="site", target="y"), "site.summaries")
    assert "holds summaries, not a model" in run("show site.summaries").stderr
