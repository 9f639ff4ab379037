"""Every method and loss on awkward shapes: python benchmarks/sweep.py [--shapes ...] [--methods ...] [--losses ...]

For each case: a default (tuned) fit, whether it converged, a path, predictions, and `solver="auto"` against every
other solver at the tuned settings. Cases run side by side on one thread each.
"""

import argparse
import signal
import warnings
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from timing import hardware, print_table, seconds, timed

import mtltoolbox as mtl
from mtltoolbox import registry


def simulated(sizes, n_features, rng):
    """Tasks around a sparse mean, with correlated features."""
    task = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(task), n_features)) + 0.7 * rng.normal(size=(len(task), 1))
    coef = np.zeros((len(sizes), n_features))
    coef[:, :8] = (rng.normal(size=n_features) + 0.5 * rng.normal(size=coef.shape))[:, :8]
    y = np.einsum("ij,ij->i", X, coef[task]) + rng.normal(size=len(sizes))[task] + 1.5 * rng.normal(size=len(task))
    return pd.DataFrame(X).add_prefix("f").assign(task=task), y, "task"


def holes(rng):
    X = rng.normal(size=(500, 40))
    Y = X[:, :10] @ rng.normal(size=(10, 3)) @ rng.normal(size=(3, 20)) / 2 + 1.5 * rng.normal(size=(500, 20))
    return X, np.where(rng.uniform(size=Y.shape) < 0.3, np.nan, Y), None


def real(name):
    data = mtl.get_dataset(name)
    return data.X, data.y, data.task


SHAPES = {
    "tiny": lambda rng: simulated([12] * 3, 4, rng),
    "tall": lambda rng: simulated([8000] * 5, 20, rng),
    "wide": lambda rng: simulated(rng.multinomial(668, rng.dirichlet([5] * 11)), 528, rng),
    "genes": lambda rng: simulated([25] * 6, 3000, rng),
    "many": lambda rng: simulated(rng.integers(1, 10, 2000), 8, rng),
    "unequal": lambda rng: simulated(np.geomspace(2, 2000, 30).astype(int), 15, rng),
    "parkinsons": lambda rng: real("parkinsons"),
    "holes": holes,
    "spam": lambda rng: real("spam"),
}


def dataset(shape, loss):
    X, y, task = SHAPES[shape](np.random.default_rng(1))
    if not isinstance(y, dict) and loss in ("logistic", "poisson"):
        y = np.asarray(y, float)
        z = (y - np.nanmedian(y)) / np.nanstd(y)
        y = np.where(np.isnan(y), np.nan, z > 0 if loss == "logistic" else np.floor(np.exp(0.7 * z + 0.5)))
    return X, y, task


@contextmanager
def time_limit(limit):
    def expire(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def attempt(run, limit):
    """The seconds, which are infinite past the limit, and whether all converged."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            with time_limit(limit):
                took = timed(run)[0]
        except (TimeoutError, SystemError, TypeError):
            took = np.inf
    return took, not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)


def solver_times(model, X, y, limit):
    fixed = {"regularizer": model.regularizer_, "alpha": model.alpha_, "intercept_pooling": model.intercept_pooling_}
    problem, times = clone(model).set_params(**fixed).pose(X, y)[1], {}
    takers = [name for name in ("admm", "fista", "bcd", "direct") if not mtl.get_solver(name).refusal(problem)]
    for solver in ("auto", *takers):
        rival = clone(model).set_params(solver=solver, **fixed)
        for _ in range(3):
            took, converged = attempt(partial(rival.fit, X, y), min(limit, 0.05 + times.get("auto", limit)))
            times[solver] = min(times.get(solver, np.inf), took if converged else np.inf)
            if took > 0.1:
                break
    best = min(times, key=times.get)
    path = attempt(lambda: clone(model).set_params(**fixed).path(X, y), limit)
    return {
        "fixed": times["auto"],
        "best": best,
        "lag": times["auto"] / times[best],
        "path": path[0],
        "path_ok": path[1],
    }


def run_case(shape, loss, method, limit):
    (X, y, task), case = dataset(shape, loss), {"shape": shape, "loss": loss, "method": method}
    try:
        if method in registry.names("model"):
            model = mtl.get_model(method, loss=loss, task=task)
        else:
            model = (mtl.MultiTaskClassifier if loss == "logistic" else mtl.MultiTaskRegressor)(
                method, loss=loss, task=task
            )
        case["tuned"], case["converged"] = attempt(lambda: model.fit(X, y), limit)
    except mtl.NotApplicable:
        return None
    if np.isfinite(case["tuned"]):
        case["predict"] = timed(lambda: model.predict(X))[0]
        if hasattr(model, "path"):
            case |= solver_times(model, X, y, limit)
    return case


def summary(cases, limit):
    def worst(rows, column):
        row = rows.loc[rows[column].idxmax()]
        return f"{seconds(row[column]) if np.isfinite(row[column]) else f'over {limit:g} s'} ({row.method}, {row.loss})"

    for shape, rows in cases.groupby("shape", sort=False):
        lag = rows.loc[rows["lag"].idxmax()]
        late, stuck = np.isinf(rows["tuned"]).sum(), (~rows["converged"]).sum()
        times = [seconds(min(rows[column].median(), limit)) for column in ("fixed", "tuned", "path", "predict")]
        yield [
            shape,
            len(rows),
            *times,
            worst(rows, "tuned"),
            late,
            stuck,
            f"{lag.lag:.1f}× ({lag.method}, {lag.loss})",
        ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=list(SHAPES))
    parser.add_argument("--methods", nargs="+", default=registry.names("regularizer") + registry.names("model"))
    parser.add_argument("--losses", nargs="+", default=["squared", "logistic"])
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a fit is given up")
    parser.add_argument("--csv", help="a file for every case's figures")
    options = parser.parse_args()
    jobs = [(shape, loss, method) for shape in options.shapes for loss in options.losses for method in options.methods]
    results = pd.DataFrame(
        filter(None, Parallel(-1, batch_size=1)(delayed(run_case)(*job, options.limit) for job in jobs))
    )
    if options.csv:
        results.to_csv(options.csv, index=False)
    print(hardware(), "\n\nTimes are medians over the cases.\n")
    header = [
        "shape",
        "cases",
        "fit",
        "tuned fit",
        "path",
        "predict",
        "slowest tuned fit",
        "over the limit",
        "unconverged",
    ]
    print_table([*header, "`auto` at its worst"], summary(results, options.limit))
