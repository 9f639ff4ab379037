"""The examples of the README and the manual run, and the methods page is what the registry says."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from mtltoolbox import cli, datasets, registry

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console|bash|sh|shell)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PUBLIC_DATA = "|".join(name for name in datasets.BUILTIN if not name.startswith("synthetic"))
NEEDS_DOWNLOAD = re.compile(rf"--dataset ({PUBLIC_DATA})\b|\bprocessed\.\S+\.data")


def mtl_commands(block):
    """The arguments of each `mtl` command, up to the first line that needs a download: later ones may rely on it."""
    for line in re.split(r"\n|&&", block.replace("\\\n", " ")):
        if NEEDS_DOWNLOAD.search(line):
            return
        if command := re.fullmatch(r"\s*(?:\$ )?mtl (.*)", line):
            yield shlex.split(command[1], comments=True)


def run_mtl(arguments):
    try:
        cli.main(arguments)
    except SystemExit as end:
        assert not end.code, f"mtl {shlex.join(arguments)} failed"


@pytest.fixture
def fresh_start(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "datasets" / "examples", tmp_path / "datasets" / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_catalogue", None)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, fresh_start):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            lines_above = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback points into the page
            exec(compile(lines_above + block[2], page, "exec"), namespace)
        else:
            for arguments in mtl_commands(block[2]):
                run_mtl(arguments)


@pytest.mark.skipif(not shutil.which("bash"), reason="the example is written for bash")
def test_the_heart_example_runs(real_data, tmp_path):
    blocks = BLOCK.findall((ROOT / "docs" / "command-line.md").read_text("utf-8"))
    (script,) = (code for _, code in blocks if NEEDS_DOWNLOAD.search(code))
    for file in Path(os.environ["MTLTOOLBOX_DATA"]).glob("processed.*.data"):
        shutil.copy(file, tmp_path)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr
    *_, first, second, in_python, also_in_python = done.stdout.decode().splitlines()
    for said, printed in (first, in_python), (second, also_in_python):
        assert float(said.split(",")[-1]) == pytest.approx(float(printed.strip(" []").split()[-1]), abs=1e-7)


def test_commands_are_found_in_a_shell_block():
    block = "pip install . && mtl list  # all\n$ mtl show \\\n 'a b.mtl'\nmtl fit --dataset school\nmtl show x.mtl\n"
    assert list(mtl_commands(block)) == [["list"], ["show", "a b.mtl"]]


def test_methods_page_follows_the_registry():
    page = (ROOT / "docs" / "methods.md").read_text("utf-8")
    refreshed = runpy.run_path(str(ROOT / "docs" / "catalogue.py"))["refreshed"]
    assert page == refreshed(page), "Run python docs/catalogue.py"
