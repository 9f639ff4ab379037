"""Tasks that no linear model fits."""

from functools import partial
from typing import Unpack

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.datasets.dataset import Dataset
from mtltoolbox.datasets.sampling import Settings, Simulation


def make_nonlinear(n_hidden: int = 3, **settings: Unpack[Settings]) -> Dataset:
    """f_t(x) = Σ_k h_tk · sin(2 v_kᵀx + φ_k): shared waves, and related heads h_t.

    There are 3 features and noise of 0.3 unless told otherwise. Truth: `directions` (v), `heads` (h).
    """
    defaults: Settings = {"n_features": 3, "noise": 0.3}
    sim = Simulation(**(defaults | settings))
    directions = sim.rng.normal(size=(sim.n_features, n_hidden))
    directions /= np.linalg.norm(directions, axis=0)
    phases = sim.rng.uniform(0, 2 * np.pi, n_hidden)
    heads = sim.effects(n_hidden) + sim.rng.normal(scale=0.4, size=(sim.n_tasks, n_hidden))
    return sim.dataset(partial(_waves, directions, phases, heads), directions=directions, heads=heads)


def _waves(directions: Array, phases: Array, heads: Array, features: Array) -> Array:
    return np.einsum("tnk,tk->tn", np.sin(2 * features @ directions + phases), heads)
