"""The commands, against the same jobs done in Python."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import mtltoolbox as mtl

STORES = "stores.csv --task store --target sales"
QUICK = "--method l21:intercept_pooling=0 --alpha 0.05 -o m.mtl"
BRIEF = "--methods l21:alpha=0.05,l1q:q=3,alpha=0.1 --n-splits 2 --cv 2 --n-jobs 1"
SETTINGS = {"regularizer": "l21", "alpha": 0.05, "intercept_pooling": 0, "columns": mtl.Columns(impute=True)}


def test_help_loads_nothing_heavy():
    script = (
        "import sys, atexit, mtltoolbox.cli as cli;"
        "atexit.register(lambda: print({'cvxpy', 'numba', 'matplotlib', 'pandas', 'sklearn'} & set(sys.modules)));"
        "cli.main(['--help'])"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "predict" in output and output.endswith("set()\n")


def test_compare_agrees_with_python_and_writes_its_files(shell):
    result = shell.run(f"compare {STORES} {BRIEF} --json --metric mae --save m.mtl --export t.csv --export t.tex")
    X = pd.read_csv("stores.csv")
    y = X.pop("sales")
    expected = mtl.compare(["l21:alpha=0.05", "l1q:q=3,alpha=0.1"], X, y, task="store", n_splits=2, cv=2, metric="mae")
    scores = {entry["method"]: entry["score"] for entry in json.loads(result.stdout)["methods"]}
    assert scores == pytest.approx(expected.summary()["score"].to_dict())
    np.testing.assert_allclose(
        shell.table("predict m.mtl stores.csv")["prediction"], expected.best_estimator.predict(X)
    )
    assert len(pd.read_csv("t.csv")) == 4 and "tabular" in Path("t.tex").read_text()
    for role in ("task +store", "target +sales", "numbers +price, visitors", "categories +weather", "regression"):
        assert re.search(role, result.stderr)


def test_compare_holds_out_tasks_and_resumes(shell):
    line = f"compare clinics.csv --task clinic --target readmitted {BRIEF} --hold-out tasks --checkpoint runs"
    first = shell.run(line).stdout
    assert "One split cannot tell" in first  # both draws are the same clinic
    assert "Classification" in first and "Imputed" in first and list(Path("runs").iterdir())
    assert shell.run(line).stdout == first  # with the same fit times


def test_a_data_set_in_place_of_files(shell):
    summary = json.loads(shell.run(f"fit --dataset synthetic-i {QUICK} --json").stdout)
    assert summary["kind"] == "classification" and summary["solution"]["converged"]


def test_classes_keep_their_labels(shell):
    result = shell.run(f"fit clinics.csv --task clinic --target readmitted {QUICK}")
    assert "classification, with the classes no, yes" in result.stderr and "Imputed" in result.stderr
    X = pd.read_csv("clinics.csv", dtype={"clinic": str}, keep_default_na=False, na_values="")
    model = mtl.MultiTaskClassifier(task="clinic", **SETTINGS).fit(X.drop(columns="readmitted"), X["readmitted"])
    found = shell.table("predict m.mtl clinics.csv", text=["clinic"])
    assert found["clinic"].tolist() == X["clinic"].tolist() and (found["prediction"] == model.predict(X)).all()
    np.testing.assert_allclose(found[["probability_no", "probability_yes"]], model.predict_proba(X))


def test_several_targets_are_a_wide_y(shell):
    assert (
        "unobserved"
        in shell.run(f"fit assays.csv --target assay_a,assay_b --target assay_c --drop assay_d {QUICK}").stderr
    )
    table = pd.read_csv("assays.csv")
    model = mtl.MultiTaskRegressor(**SETTINGS).fit(table.iloc[:, :8], table.iloc[:, 8:11])
    found = shell.table("predict m.mtl assays.csv --keep assay_a")
    assert list(found) == ["assay_a_given", "assay_a", "assay_b", "assay_c"]
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict(table))


def test_column_options(shell):
    table = pd.read_csv("stores.csv")
    rows = np.arange(len(table))
    table = table.assign(code=rows % 3, w=rows % 4, person=rows // 2, id=[f"r{row}" for row in rows])
    table.assign(price=table["price"].mask(rows < 4, -999)).to_csv("t.csv", index=False)
    line = "fit t.csv --task store --target sales --method l21 --alpha 0.01,0.1 --loss huber:delta=2 -o m.mtl"
    assert "--drop 'id'" in shell.error(line)
    shell.run(f"{line} --drop id --categorical code --weights w --groups person --missing price=-999")
    X = table.assign(price=table["price"].mask(rows < 4)).drop(columns=["sales", "w", "person", "id"])
    columns, loss = mtl.Columns(categorical="code", impute=True), mtl.get_loss("huber", delta=2)
    model = mtl.MultiTaskRegressor("l21", alpha=[0.01, 0.1], loss=loss, task="store", columns=columns)
    model.fit(X, table["sales"], table["w"], table["person"])
    pd.testing.assert_frame_equal(mtl.load("m.mtl").cv_results_, model.cv_results_)
    found = shell.table("predict m.mtl t.csv --keep id")
    np.testing.assert_allclose(found["prediction"], model.predict(X))
    assert found["id"].tolist() == table["id"].tolist()


@pytest.mark.parametrize(("rule", "grades"), [(">0", [1, 2]), ("<=1", [0, 1]), ("0,2", [0, 2])])
def test_a_rule_makes_two_classes(shell, rule, grades):
    table = pd.read_csv("stores.csv")
    table["sales"] = pd.qcut(table["sales"], 3, labels=False).mask(table.index < 2)
    table.to_csv("stores.csv", index=False)
    assert "--positive '>0'" in shell.run(f"fit {STORES} {QUICK}").stderr
    shell.run(f"fit {STORES} {QUICK} --positive '{rule}'")
    y = table.pop("sales")[2:].isin(grades)
    np.testing.assert_allclose(
        mtl.load("m.mtl").coef_, mtl.MultiTaskClassifier(task="store", **SETTINGS).fit(table[2:], y).coef_
    )


@pytest.mark.parametrize(
    "labels", [[10, 9, 7], pd.to_datetime(["2020-01-02", "2020-01-01", "2021-03-04"]), [1.0, 2, 3]]
)
@pytest.mark.parametrize("layout", ["long", "dict"])
def test_a_model_from_python_predicts_files(shell, labels, layout):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"x": random.normal(size=30), "flag": random.random(30) < 0.5, "code": random.integers(3, size=30)}
    )
    X["task"] = np.asarray(labels)[np.arange(30) % 3]
    y = X["x"] * (X.index % 3) + X["flag"] + X["code"]
    settings = SETTINGS | {"columns": mtl.Columns(categorical="code")}
    model = mtl.MultiTaskRegressor(task="task", **settings).fit(X, y)
    expected = model.predict(X)
    if layout == "dict":
        parts = {label: rows.drop(columns="task") for label, rows in X.groupby("task")}
        model = mtl.MultiTaskRegressor(**settings).fit(parts, {label: y[rows.index] for label, rows in parts.items()})
    mtl.save(model, "m.mtl")
    X.to_csv("new.csv", index=False)
    X.to_parquet("new.parquet")
    for name in ("new.csv", "new.parquet"):
        np.testing.assert_allclose(shell.table(f"predict m.mtl {name}")["prediction"], expected, atol=1e-9)


def test_new_rows(shell):
    shell.run(f"fit {STORES} {QUICK}")
    expected = shell.table("predict m.mtl stores.csv")["prediction"][0]
    Path("new.csv").write_text("Weather,note,temperature,visitors,price\nrain,1,6.7,998,12.44\nrain,see above,,1,1\n")
    assert shell.table("predict m.mtl new.csv --as-task Århus")["prediction"][0] == pytest.approx(expected)
    assert "no column 'store'" in shell.error("predict m.mtl new.csv")
    assert re.search(r"'Rome' in row 2 of new.csv.*--unknown-task", shell.error("predict m.mtl new.csv --as-task Rome"))
    result = shell.run("predict m.mtl new.csv --as-task Rome --unknown-task population -o out.parquet")
    assert "temperature (1)" in result.stderr and np.isfinite(pd.read_parquet("out.parquet")["prediction"]).all()


@pytest.mark.parametrize("method", ["mtrl", "oscar_mtl:n_facets=2,lambda2=1", "dirty"])
def test_show(shell, method):
    shell.run(f"fit {STORES} --method {method} --alpha 0.05 --cv 2 -o m.mtl")
    model, text = mtl.load("m.mtl"), shell.run("show m.mtl --coefficients c.csv").stdout
    shown = json.loads(shell.run("show m.mtl --json").stdout)
    assert shown["method"] == method.partition(":")[0] and shown["settings"]["alpha"] == 0.05
    assert list(shown["structure"]) == list(model.structure_) and all(f"{name}:" in text for name in model.structure_)
    assert len(pd.read_csv("c.csv")) == len(model.coef_table())


def test_many_classes(shell):
    shell.run(f"fit stores.csv --task store --target weather {QUICK}")
    shown = json.loads(shell.run("show m.mtl --json").stdout)
    assert list(shown["by_class"]) == list(shown["structure"]) == ["cloud", "rain", "sun"]
    found = shell.table("predict m.mtl stores.csv")
    assert ("probability_" + found["prediction"] == found.iloc[:, 2:].idxmax(axis=1)).all()


def test_a_plugin_file(shell):
    Path("mine.py").write_text(
        "import mtltoolbox as mtl\n@mtl.register\nclass Mine(type(mtl.get_regularizer('lasso'))):\n    'As lasso.'\n"
    )
    assert "method: mine" in shell.run(f"--plugin mine.py fit {STORES} --method mine --alpha 0.1 -o m.mtl").stdout
    Path("broken.py").write_text("import no_such_module")
    assert "broken.py failed at line 1" in shell.error("--plugin broken.py show m.mtl")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare", "--dataset"),
        ("compare --dataset schol", "'school'"),
        ("compare gone.csv --target y", "gone.csv does not exist"),
        ("compare stores.csv --task store", "--target"),
        ("compare stores.csv --target sales", "--task"),
        ("compare stores.csv --task store --target sale", "'sales'"),
        ("compare stores.csv --task store --target store", "--task and again in --target"),
        (f"compare {STORES} --methods l12", "'l21'"),
        (f"compare {STORES} --metric rsme", "'rmse'"),
        (f"compare {STORES} --test-size 30", "--test-size"),
        (f"compare {STORES} --export t.pdf", ".tex"),
        (f"compare {STORES} --save no/m.mtl", "folder does not exist"),
        (f"compare {STORES} --positive '>1e9'", "one class"),
        (f"compare {STORES} --kind classification", "--kind regression"),
        (f"fit {STORES} -o stores.csv", "Choose another name"),
        (f"fit {STORES} -o m.mtl --alpha big", "alpha must be"),
        (f"fit {STORES} -o m.mtl --weights temperature --drop temperature", "again in --drop"),
        (f"fit {STORES} -o m.mtl --method l21 --solver direct", "These take it"),
        ("predict stores.csv stores.csv", "not a model file"),
        ("show gone.mtl", "no model file"),
    ],
)
def test_a_mistake_is_one_message(shell, line, message):
    assert message in shell.error(line)


@pytest.mark.parametrize("flags", ["--missing '?,Price=0'", "--missing '?,0' --positive '>900'"])
def test_python_reads_missing_codes_as_the_command_does(shell, flags):
    rows = pd.read_csv("stores.csv").astype({"temperature": object})
    rows.loc[::7, "price"], rows.loc[::5, "temperature"] = 0, "?"
    rows.to_csv("stores.csv", index=False)
    flags = flags.replace("900", str(rows["sales"].median()))
    assert "unobserved" not in shell.run(f"fit {STORES} {flags} {QUICK}").stderr
    model, said = mtl.load("m.mtl"), shell.table("predict m.mtl stores.csv").iloc[:, -1]
    in_python = model.predict_proba(rows)[:, 1] if "positive" in flags else model.predict(rows)
    np.testing.assert_allclose(in_python, said, rtol=1e-12)


def test_a_task_that_falls_back_on_the_population_is_named(shell):
    rows = pd.read_csv("stores.csv")
    for number, (_, part) in enumerate(rows.groupby("store")):
        part.drop(columns="store").to_csv(f"site.north{number}.csv", index=False)
    shell.run(f"fit site.north0.csv site.north1.csv --target sales {QUICK}")
    rows.head(3).assign(store=["north0", "site.north1", "north0"]).to_csv("new.csv", index=False)
    assert "--as-task" in shell.error("predict m.mtl new.csv")
    assert "Did you mean 'site.north0'" in shell.error("predict m.mtl new.csv --task store")
    assert "model: 'north0' (2)." in shell.run("predict m.mtl new.csv --task store --unknown-task population").stderr
    assert "files' names" in shell.run("predict m.mtl new.csv --unknown-task population").stderr


def test_the_heart_files_from_comparison_to_predictions(shell):
    paths = sorted(Path(os.environ.get("MTLTOOLBOX_DATA", "absent")).glob("processed.*.data"))
    if len(paths) < 4:
        pytest.skip("The heart disease files are not in MTLTOOLBOX_DATA.")
    files = " ".join(f"'{path}'" for path in paths)
    names = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"
    data = f"{files} --names {names} --missing '?,chol=0' --target num"
    truth = pd.concat([pd.read_csv(path, header=None) for path in paths])[13] > 0
    for rule, column in (("", "prediction"), ("--positive '>0'", "probability_1")):
        assert "4 tasks" in shell.run(f"compare {data} {rule} {BRIEF}").stdout
        assert "chol (202)" in shell.run(f"fit {data} {rule} {QUICK}").stderr
        assert roc_auc_score(truth, shell.table(f"predict m.mtl {files}")[column]) > 0.88
