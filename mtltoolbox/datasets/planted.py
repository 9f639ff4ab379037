"""Linear tasks with a planted structure, one generator for each assumption that a method makes.

All take the keywords of `Simulation`, and return `coef` (T × d) and what their docstring lists in `truth`.
Supports and outliers are boolean masks.
"""

from typing import Literal, Unpack

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.datasets.dataset import Dataset
from mtltoolbox.datasets.sampling import Settings, Simulation


def make_shared_support(n_active: int = 5, **settings: Unpack[Settings]) -> Dataset:
    """All tasks use the same few features, with unrelated coefficients. Truth: `support`."""
    sim = Simulation(**settings)
    coef = _row_sparse(sim, n_active)
    return sim.linear(coef, support=coef.any(axis=0))


def make_dirty(n_active: int = 4, n_specific: int = 1, **settings: Unpack[Settings]) -> Dataset:
    """Shared features, each of one size in all tasks, and `n_specific` other features for each task.

    Truth: `shared` + `specific` = `coef`, and the `support` of `shared`.
    """
    sim = Simulation(**settings)
    shared = np.sign(_row_sparse(sim, n_active)) * sim.effects(sim.n_features)
    support = np.abs(shared).sum(axis=0) > 0
    specific = _scattered(sim, n_specific, ~support)
    return sim.linear(shared + specific, shared=shared, specific=specific, support=support)


def make_low_rank(rank: int = 2, **settings: Unpack[Settings]) -> Dataset:
    """The tasks lie in a subspace of dimension `rank`. Truth: `rank`."""
    sim = Simulation(**settings)
    return sim.linear(_low_rank(sim, rank), rank=rank)


def make_low_rank_sparse(rank: int = 2, n_specific: int = 1, **settings: Unpack[Settings]) -> Dataset:
    """A low-rank part, and `n_specific` large entries for each task. Truth: `shared`, `specific`, `rank`."""
    sim = Simulation(**settings)
    shared, specific = _low_rank(sim, rank), 3 * _scattered(sim, n_specific)
    return sim.linear(shared + specific, shared=shared, specific=specific, rank=rank)


def make_outlier_tasks(
    n_outliers: int = 2, shared: Literal["support", "low_rank"] = "support", **settings: Unpack[Settings]
) -> Dataset:
    """Tasks that share a quarter of the features, or two dimensions, but for a few that go their own way.

    Truth: `outliers`, and `shared` + `specific` = `coef`.
    """
    sim = Simulation(**settings)
    if shared not in ("support", "low_rank"):
        raise ValueError(f"shared must be 'support' or 'low_rank', not {shared!r}.")
    common = _row_sparse(sim, max(1, sim.n_features // 4)) if shared == "support" else _low_rank(sim, 2)
    specific = _outlying(sim, n_outliers)
    return sim.linear(common + specific, shared=common, specific=specific, outliers=specific.any(axis=1))


def make_shared_mean(
    deviations: Literal["small", "sparse", "outlying"] = "small", **settings: Unpack[Settings]
) -> Dataset:
    """One mean task, from which all tasks stray a little, each in one feature, or a tenth of them far.

    Truth: `mean` + `specific` = `coef`.
    """
    sim = Simulation(**settings)
    draws = {
        "small": lambda: sim.rng.normal(scale=0.25, size=sim.shape),
        "sparse": lambda: 2 * _scattered(sim, 1),
        "outlying": lambda: _outlying(sim, max(1, sim.n_tasks // 10)),
    }
    if deviations not in draws:
        raise ValueError(f"deviations must be one of {list(draws)}, not {deviations!r}.")
    mean, specific = sim.effects(sim.n_features), draws[deviations]()
    return sim.linear(mean + specific, mean=mean, specific=specific)


def make_clusters(n_clusters: int = 3, spread: float = 0.1, **settings: Unpack[Settings]) -> Dataset:
    """Tasks scattered by `spread` around a few centres. Truth: `groups`, each task's cluster."""
    sim = Simulation(**settings)
    groups = _blocks(sim.n_tasks, n_clusters)
    centres = sim.rng.normal(size=(n_clusters, sim.n_features))
    return sim.linear(centres[groups] + sim.rng.normal(scale=spread, size=sim.shape), groups=groups)


def make_graph(n_components: int = 2, spread: float = 0.1, **settings: Unpack[Settings]) -> Dataset:
    """A random forest of tasks, in which a task differs from its neighbour by `spread`.

    Truth: `edges`, a list of pairs of tasks, and `groups`, each task's connected component.
    """
    sim = Simulation(**settings)
    groups = _blocks(sim.n_tasks, n_components)
    roots = np.searchsorted(groups, groups)
    edges = [(int(sim.rng.integers(root, task)), task) for task, root in enumerate(roots) if task > root]
    coef = sim.rng.normal(size=sim.shape)
    for parent, child in edges:
        coef[child] = coef[parent] + spread * coef[child]
    return sim.linear(coef, edges=edges, groups=groups)


def make_tree(depth: int = 2, n_active: int = 2, **settings: Unpack[Settings]) -> Dataset:
    """A binary tree over the tasks, `depth` splits deep. The tasks under a node share `n_active` features.

    Truth: `tree`, as nested lists of tasks.
    """
    sim = Simulation(**settings)
    if sim.n_tasks < 2**depth:
        raise ValueError(f"A tree of depth {depth} needs at least {2**depth} tasks.")
    support = np.zeros(sim.shape, dtype=bool)

    def grow(tasks: Array, splits: int) -> list:
        support[tasks] |= sim.subset(n_active, sim.n_features)
        return [grow(half, splits - 1) for half in np.array_split(tasks, 2)] if splits else tasks.tolist()

    tree = grow(np.arange(sim.n_tasks), depth)
    return sim.linear(support * sim.effects(*sim.shape), tree=tree)


def make_temporal(n_active: int = 5, n_changes: int = 0, **settings: Unpack[Settings]) -> Dataset:
    """Tasks in time order on a few features, which drift smoothly or, with `n_changes`, move only in jumps.

    Truth: `support`, and `change_points`, the tasks that differ by a jump from the one before.
    """
    sim = Simulation(**settings)
    support = sim.subset(n_active, sim.n_features)
    periods = _blocks(sim.n_tasks, n_changes + 1)
    if n_changes:
        course = sim.effects(n_changes + 1, sim.n_features).cumsum(axis=0)[periods]
    else:
        phases = sim.rng.uniform(0, 2 * np.pi, sim.n_features)
        course = 1.5 * np.sin(np.linspace(0, np.pi, sim.n_tasks)[:, None] + phases)
    return sim.linear(support * course, support=support, change_points=np.flatnonzero(np.diff(periods)) + 1)


def make_equal_magnitudes(n_groups: int = 2, **settings: Unpack[Settings]) -> Dataset:
    """In a task, the features of a group have one magnitude and any sign. Group 0 is zero.

    Truth: `feature_groups`, from 0 to `n_groups`.
    """
    sim = Simulation(**settings)
    groups = _blocks(sim.n_features, n_groups + 1)
    coef = groups * sim.effects(sim.n_tasks, 1) * np.sign(sim.effects(*sim.shape))
    return sim.linear(coef, feature_groups=groups)


def _blocks(size: int, n_blocks: int) -> Array:
    if not 1 <= n_blocks <= size:
        raise ValueError(f"Cannot split {size} tasks or features into {n_blocks} groups.")
    return np.arange(size) * n_blocks // size


def _row_sparse(sim: Simulation, n_active: int) -> Array:
    return sim.subset(n_active, sim.n_features) * sim.effects(*sim.shape)


def _low_rank(sim: Simulation, rank: int) -> Array:
    if not 1 <= rank <= min(sim.shape):
        raise ValueError(f"rank must be between 1 and {min(sim.shape)}, not {rank}.")
    return sim.effects(sim.n_tasks, rank) @ sim.rng.normal(size=(rank, sim.n_features)) / np.sqrt(rank)


def _scattered(sim: Simulation, per_task: int, features: Array | slice = slice(None)) -> Array:
    """`per_task` non-zero entries in each task, at its own random places among `features`."""
    chosen = np.zeros(sim.shape, dtype=bool)
    chosen[:, features] = sim.subset(per_task, chosen[:, features].shape[1])
    chosen[:, features] = sim.rng.permuted(chosen[:, features], axis=1)
    return chosen * sim.effects(*sim.shape)


def _outlying(sim: Simulation, n_outliers: int) -> Array:
    return 2 * sim.subset(n_outliers, sim.n_tasks)[:, None] * sim.effects(*sim.shape)
