"""Imports run one way, and the light entry points stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import mtltoolbox

ROOT = Path(mtltoolbox.__file__).parent
#: Each may import only those before it.
ORDER = """errors text plain jit component data losses regularizers problem solvers registry tuning scale estimators
models datasets persistence stability plots comparison verification testing cli __main__ __init__""".split()  # noqa: SIM905


def test_no_module_imports_from_a_layer_above_it():
    upward = []
    for path in ROOT.rglob("*.py"):
        allowed = {*ORDER[: ORDER.index(path.relative_to(ROOT).parts[0].removesuffix(".py")) + 1], "__version__"}
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "mtltoolbox":
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [f"{path.name} imports {name}" for name in used if name not in allowed]
    assert not upward


def test_the_package_and_its_help_load_no_heavy_library():
    code = """if True:
        import sys, mtltoolbox, mtltoolbox.cli
        sys.argv = ["mtl", "--help"]
        try:
            mtltoolbox.cli.main()
        except SystemExit:
            mtltoolbox.MultiTaskRegressor("l21"), mtltoolbox.registry.names("regularizer")
            print("loaded:", sorted({"cvxpy", "numba", "matplotlib"} & set(sys.modules)))
    """
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, encoding="utf-8").stdout
    assert printed.splitlines()[-1] == "loaded: []"
