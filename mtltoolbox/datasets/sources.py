"""One task whose rows lack whole blocks of features."""

from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array
from mtltoolbox.datasets.dataset import Dataset, Sampler
from mtltoolbox.datasets.sampling import Settings, Simulation


def make_missing_sources(n_sources: int = 3, missing: float = 0.4, **settings: Unpack[Settings]) -> Dataset:
    """Features in sources, each with one active feature in three. A row lacks whole sources (NaN).

    A row keeps one random source, and lacks each other with probability `missing`. There is no task column,
    and 400 rows unless told otherwise. Truth: `coef` (1 × d), `support`, and `sources`, lists of columns.
    """
    defaults: Settings = {"n_tasks": 1, "n_rows": 400}
    sim = Simulation(**(defaults | settings))
    if sim.n_tasks != 1 or not 1 <= n_sources <= sim.n_features:
        raise ValueError("Missing sources need one task, and between 1 and n_features sources.")
    source = np.arange(sim.n_features) * n_sources // sim.n_features
    support = (np.arange(sim.n_features) - np.searchsorted(source, source)) % 3 == 0
    sources = [[f"x{j}" for j in np.flatnonzero(source == k)] for k in range(n_sources)]
    complete = sim.linear(support * sim.effects(*sim.shape), support=support, sources=sources)
    assert complete.sampler is not None
    sampler = partial(_draw_incomplete, complete.sampler, source, missing)
    X, y = sampler(sim.n_rows, sim.rng)
    return replace(complete, X=X, y=y, task=None, sampler=sampler)


def _draw_incomplete(
    draw_complete: Sampler, source: Array, missing: float, n_rows: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.Series]:
    X, y = draw_complete(n_rows, rng)
    n_sources = source.max() + 1
    lacking = rng.random((n_rows, n_sources)) < missing
    lacking[np.arange(n_rows), rng.integers(n_sources, size=n_rows)] = False
    return X.drop(columns="task").mask(lacking[:, source]), y
