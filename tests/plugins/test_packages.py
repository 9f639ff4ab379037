"""The packages under plugins/ work in the commands, with no edit to the core."""

import json

import pytest
from typer.testing import CliRunner

import mtltoolbox as mtl
from mtltoolbox.cli import app


def run(*arguments):
    result = CliRunner().invoke(app, [*arguments, "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("name", "kind", "method"),
    [
        ("group_slope", "regularizers", "group_slope"),
        ("expectile", "losses", "l21:loss=expectile"),
        ("primal_dual", "solvers", "l21:solver=primal_dual"),
    ],
)
def test_list_compare_and_verify(name, kind, method, tmp_path):
    pytest.importorskip(f"mtl_{name}", reason="needs the packages under plugins/ to be installed")
    data = mtl.datasets.make_shared_support(n_tasks=4, n_features=8, n_rows=30)
    data.X.assign(y=data.y).to_csv(tmp_path / "data.csv", index=False)
    options = [str(tmp_path / "data.csv"), "--task", data.task, "--target", "y"]

    origins = {record["name"]: record["origin"] for record in run("list", kind)[kind]}
    assert origins[name] == "mtl-" + name.replace("_", "-")

    verified = run("verify", *options, "--method", method)[method]
    assert verified["passed"]
    assert verified["objective"] == pytest.approx(verified["reference_objective"], rel=1e-6)

    compared = run("compare", *options, "--methods", method, "--n-splits", "2", "--n-jobs", "1")
    scores = {row["method"]: row["score"] for row in compared["methods"]}
    assert scores[method] < scores["pooled_slopes"]
