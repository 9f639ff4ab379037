"""Growth with size, compile time, and whole commands: python benchmarks/growth.py [part ...]"""

import os
import subprocess
import sys
import tempfile
import tracemalloc

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits
from timing import hardware, median_time, print_table, seconds, timed

import mtltoolbox as mtl

METHODS = {"mean": {"ridge": 0.01}, "l21": {}, "trace": {}, "oscar_mtl": {"n_facets": 3, "lambda2": 0.01}}


def tasks(n_tasks=200, n_rows=200, n_features=30, density=1.0):
    rng = np.random.default_rng(0)
    coef = rng.choice([-1.0, 0, 1], size=(n_tasks, 3))[:, np.arange(n_features) % 3] * (np.arange(n_features) < 30)
    if density < 1:
        Xs = [sparse.random_array((n_rows, n_features), density=density, format="csr", rng=rng) for _ in coef]
    else:
        Xs = list(rng.normal(size=(n_tasks, n_rows, n_features)))
    return Xs, [X @ w + rng.normal(size=n_rows) * density**0.5 for X, w in zip(Xs, coef, strict=True)]


def cost(model, data):
    """Seconds, and the peak of the memory that the fit itself asks for."""
    took = median_time(lambda: model.fit(*data), repeats=3)
    tracemalloc.start()
    model.fit(*data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([took, peak])


def growth():
    """Each size is fitted at the settings that cross-validation picks for it."""
    thin = {"n_tasks": 10, "n_features": 2000, "density": 0.01}
    steps = {
        "rows": (tasks(), tasks(n_rows=2000)),
        "tasks": (tasks(), tasks(n_tasks=2000)),
        "non-zeros": (tasks(n_rows=1000, **thin), tasks(n_rows=10_000, **thin)),
    }

    def ratio(name, pair):
        regularizer, costs = mtl.get_regularizer(name, **METHODS[name]), []
        for data in pair:
            model = mtl.MultiTaskRegressor(regularizer, intercept_pooling=0, cv=2).fit(*data)
            costs.append(cost(model.set_params(alpha=model.alpha_), data))
        return "{:.1f}×, {:.1f}×".format(*costs[1] / costs[0])

    with threadpool_limits(1):
        rows = ([f"ten times the {what}", *(ratio(name, pair) for name in METHODS)] for what, pair in steps.items())
        print_table(["time, memory", *(f"`{name}`" for name in METHODS)], rows)


def python(*arguments, **environment):
    """The seconds that a new process takes, its peak memory in MB, and the last line that it prints."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=output, stderr=output, env=os.environ | environment
        )
        took, (_, status, usage) = timed(lambda: os.wait4(process.pid, 0))
        output.seek(0)
        text = output.read().decode()
    if status or "did not converge" in text:
        raise RuntimeError(text)
    return took, usage.ru_maxrss / 1024, text.splitlines()[-1]


def many_tasks():
    data = tasks(10_000, 50)
    regularizer = mtl.get_regularizer("oscar_mtl", n_facets=4, lambda2=1e-4)
    model = mtl.MultiTaskRegressor(regularizer, alpha=0.1, intercept_pooling=0)
    print(timed(lambda: model.fit(*data))[0])


def first_fit():
    data = tasks(20, 50)
    model = mtl.MultiTaskRegressor("oscar_mtl", alpha=0.1, cv=2)
    print(timed(lambda: model.fit(*data))[0])


def commands():
    def rows():
        with tempfile.TemporaryDirectory() as cache:
            for label in ("the first ever fit (`oscar_mtl`), which compiles", "the same in a second process"):
                yield [label, seconds(float(python(__file__, "first_fit", NUMBA_CACHE_DIR=cache)[2])), ""]
        _, peak, took = python(__file__, "many_tasks")
        yield ["`oscar_mtl` on 10,000 tasks of 50 rows, d = 30", seconds(float(took)), f"{peak:.0f} MB"]
        for name in ("synthetic-ii", "school", "landmine", "parkinsons"):
            took = python("-m", "mtltoolbox", "compare", "--dataset", name)[0]
            yield [f"`mtl compare --dataset {name}`", seconds(took), ""]

    print_table(["on all cores", "time", "peak memory"], rows())


if __name__ == "__main__":
    if not sys.argv[1:]:
        print(hardware(), "\n")
    for part in sys.argv[1:] or ("commands", "growth"):  # in this order, as a child inherits its parent's peak memory
        {each.__name__: each for each in (growth, commands, many_tasks, first_fit)}[part]()
