"""The two synthetic data sets of the OSCAR-MTL paper (Gupta, Rana, Phung & Venkatesh 2015, section 4.1)."""

import numpy as np

from mtltoolbox.datasets.dataset import Dataset
from mtltoolbox.datasets.sampling import Simulation


def make_synthetic_i(n_rows: int = 15, random_state: int = 0) -> Dataset:
    """The OSCAR-MTL paper's Synthetic-I: 30 two-class tasks, grouped differently on 3 blocks of features.

    y = sign(xᵀw_t + N(0, 0.1)), with x ~ N(0, I). Three groups of ten tasks have the coefficients (1, 1, 0)
    on the first four features, (1, 0, 1) on the next four and (0, 1, 1) on the last four. The paper gives
    neither these values nor the task size. Truth: `coef`, which is (`facets` @ `loadings`)ᵀ, and `groups`.
    """
    return _faceted([[1, 1, 0], [1, 0, 1], [0, 1, 1]], n_rows, random_state)


def make_synthetic_ii(n_rows: int = 15, random_state: int = 0) -> Dataset:
    """The OSCAR-MTL paper's Synthetic-II: as Synthetic-I, but two groups are opposed on the last block.

    The last four features have the coefficients (0, 1, −1).
    """
    return _faceted([[1, 1, 0], [1, 0, 1], [0, 1, -1]], n_rows, random_state)


def _faceted(group_values: list[list[int]], n_rows: int, random_state: int) -> Dataset:
    simulation = Simulation(30, 12, n_rows, np.sqrt(0.1), "classification", random_state)
    groups = np.repeat(np.arange(3), 10)
    facets = np.repeat(np.eye(3), 4, axis=0)
    loadings = np.array(group_values, dtype=float)[:, groups]
    return simulation.linear((facets @ loadings).T, facets=facets, loadings=loadings, groups=groups)
