"""The example tables as people save them, from `mtl fit` to `mtl predict`."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

import mtltoolbox as mtl

QUICK = "--method l21:intercept_pooling=0 --alpha 0.05 -o m.mtl"
ROLES = {
    "stores": "--task store --target sales",
    "clinics": "--task clinic --target readmitted",
    "assays": "--target assay_a,assay_b,assay_c,assay_d",
}


def cells(name):
    return pd.read_csv(f"{name}.csv", dtype=str, keep_default_na=False)


def typed(name):
    return pd.read_csv(f"{name}.csv", dtype={"clinic": str}, keep_default_na=False, na_values="")


def fitted(shell, files, options):
    shell.run(f"fit {files} {options} {QUICK}")
    return mtl.load("m.mtl").coef_


WAYS = {
    "semicolons": lambda name: typed(name).to_csv("t.csv", index=False, sep=";", decimal=","),
    "tabs": lambda name: cells(name).to_csv("t.tsv", index=False, sep="\t"),
    "windows": lambda name: cells(name).to_csv("t.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n"),
    "blank lines": lambda name: cells(name).to_csv("t.csv", index=False, lineterminator="\n\n"),
    "title": lambda name: Path("t.csv").write_bytes(b"Figures for March\n\n" + Path(f"{name}.csv").read_bytes()),
    "header": lambda name: cells(name).rename(columns=lambda c: f" {c.upper()} ").to_csv("t.csv", index=False),
    "parquet": lambda name: typed(name).to_parquet("t.parquet"),
    "workbook": lambda name: typed(name).to_excel("t.xlsx", index=False),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ROLES)
def test_same_as_the_clean_file(shell, name, way):
    WAYS[way](name)
    [file] = Path().glob("t.*")
    found = fitted(shell, file, ROLES[name])
    assert np.array_equal(found, fitted(shell, f"{name}.csv", ROLES[name]))
    assert shell.run(f"predict m.mtl {file}").stdout == shell.run(f"predict m.mtl {name}.csv").stdout


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_asked_for_once(shell, encoding):
    cells("stores").to_csv("t.csv", index=False, encoding=encoding)
    assert re.search(f"--encoding.*{encoding}", shell.error(f"fit t.csv {ROLES['stores']} {QUICK}"))
    expected = fitted(shell, "stores.csv", ROLES["stores"])
    assert np.array_equal(fitted(shell, "t.csv", f"{ROLES['stores']} --encoding {encoding}"), expected)
    assert "Århus" in shell.run("predict m.mtl t.csv").stdout


def test_a_file_for_each_task_without_a_header(shell):
    table = cells("stores")
    for number, (_, rows) in enumerate(table.groupby("store")):
        rows.iloc[:, 1:].to_csv(f"s{number}.data", index=False, header=False)
    files = " ".join(map(str, sorted(Path().glob("*.data"))))
    expected = fitted(shell, "stores.csv", ROLES["stores"])
    np.testing.assert_allclose(fitted(shell, files, f"--target sales --names {','.join(table.columns[1:])}"), expected)
    predicted = shell.table(f"predict m.mtl s{number}.data")["prediction"]
    rows.iloc[:, 1:-1].to_csv("bare.csv", index=False, header=False)
    rows.iloc[:, -2:0:-1].to_csv("headed.csv", index=False)
    for name in ("bare.csv", "headed.csv"):
        assert shell.table(f"predict m.mtl {name} --as-task s{number}")["prediction"].equals(predicted)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_malsar_files(shell, form):
    random = np.random.default_rng(0)
    parts = [random.integers(0, 256, (size, 3)).astype(np.uint8) for size in range(8, 19)]
    targets = [part @ random.normal(1, 0.2, 3) for part in parts]
    X, Y = np.empty(11, object), np.empty(11, object)
    X[:], Y[:] = [form(part if form is np.asarray else part * 1.0) for part in parts], [y[:, None] for y in targets]
    savemat("t.mat", {"X": X, "Y": Y})
    model = mtl.MultiTaskRegressor("l21", alpha=0.05, intercept_pooling=0).fit(parts, targets)
    mtl.save(model, "python.mtl")
    shell.run(f"fit t.mat {QUICK}")
    for name in ("m.mtl", "python.mtl"):
        found = shell.table(f"predict {name} t.mat")["prediction"]
        np.testing.assert_allclose(found, np.concatenate(model.predict(parts)), rtol=1e-3)


def test_a_target_without_values(shell):
    cells("assays").assign(assay_c="").to_csv("t.csv", index=False)
    assert "'assay_c' has no values" in shell.error(f"fit t.csv {ROLES['assays']} {QUICK}")


def test_labels_stay_distinct_text(shell):
    labels = ["007", "7", "NA", "=1+1", "<script>alert(1)</script>", "[red]x[/red]", "\x1b[2Jgone"]
    table = cells("stores")
    table = table.assign(store=np.resize(labels, len(table))).rename(columns={"price": "[bold]price"})
    table.to_csv("t.csv", index=False)
    assert "[bold]price" in shell.run(f"fit t.csv {ROLES['stores']} {QUICK}").stderr
    assert sorted(json.loads(shell.run("show m.mtl --json").stdout)["tasks"]) == sorted(labels)
    shown = shell.run("show m.mtl").stdout
    assert "[red]x[/red]" in shown and r"\x1b[2Jgone" in shown
    shell.run("predict m.mtl t.csv -o out.csv")
    assert cells("out")["store"][:4].tolist() == ["007", "7", "NA", "'=1+1"]
    shell.run(f"compare t.csv {ROLES['stores']} --methods pooled --n-splits 2 --cv 2 --n-jobs 1 --report r.html")
    assert "<script>alert" not in Path("r.html").read_text()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("price", "ask", "'price' should hold numbers, but has 'ask' in row 12.*--missing"),
        ("sales", "closed", "'sales' should hold numbers, but has 'closed' in row 12"),
        ("price", "#DIV/0!", "'price' should hold numbers, but has '#DIV/0!' in row 12"),
        ("price", "inf", "'price' is infinite in row 12"),
        ("store", "", r"task label is missing in row 12 of t\."),
    ],
)
def test_a_bad_cell_is_named_as_a_spreadsheet_shows_it(shell, suffix, column, cell, message):
    table = cells("stores")[:20]
    table.loc[10, column] = cell
    (table.to_csv if suffix == "csv" else table.to_excel)(f"t.{suffix}", index=False)
    assert re.search(message, shell.error(f"fit t.{suffix} {ROLES['stores']} {QUICK}"))


def test_a_model_with_an_exposure_predicts_from_a_file(shell):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"site": np.arange(60) % 2, "x": rng.normal(size=60), "years": rng.uniform(1, 9, 60)})
    table.assign(events=rng.poisson(3 * table["years"]), id=np.arange(950, 1010)).to_csv("t.csv", index=False)
    roles = "--task site --target events --drop id --missing 999"
    shell.run(f"fit t.csv {roles} --loss poisson --method mean:exposure=years -o m.mtl")
    predicted = shell.table("predict m.mtl t.csv --keep id")
    assert predicted["id"].tolist() == list(range(950, 1010))
    assert predicted["prediction"].to_numpy() == pytest.approx(3 * table["years"], rel=0.25)


def test_an_empty_parquet_row_keeps_its_place(shell):
    fitted(shell, "assays.csv", ROLES["assays"])
    rows = typed("assays").head(3).reindex([0, 99, 1])
    rows.to_parquet("t.parquet", index=False)
    assert len(shell.table("predict m.mtl t.parquet")) == 3


def test_slips_in_naming_columns_get_a_message(shell):
    assert "two ways" in shell.error(f"fit stores.csv --task Store --groups store --target sales {QUICK}")
    assert "holds the tasks" in shell.error("compare --dataset synthetic-i --drop task")


def test_a_misspelt_kind_or_component_gets_the_nearest_name(shell):
    assert "solvers" in shell.error("list solvrs")
    with pytest.raises(ValueError, match="'trace'"):
        list(mtl.testing.check_installed(["trce"]))
