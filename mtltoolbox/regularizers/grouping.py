"""Clustering of tasks, for the methods that start from or report groups."""

import numpy as np

from mtltoolbox.data.arrays import Array, quotient, row_norms


def count_grid(most: int) -> list[int]:
    """Numbers of clusters, facets or dimensions to try."""
    return list(dict.fromkeys(max(min(count, most), 1) for count in (3, 2, 1, 4, 6, 9)))


def membership(groups: Array) -> Array:
    """The T × k indicator matrix of the groups that have members."""
    return (groups[:, None] == np.unique(groups)).astype(float)


def renumbered(groups: Array) -> Array:
    """The same groups, numbered in the order of their first members."""
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def lloyd(points: Array, groups: Array) -> Array:
    """Move points to their nearest group mean until none moves (Lloyd 1982)."""
    for _ in range(100):
        members = membership(groups)
        centres = members.T @ points / members.sum(axis=0)[:, None]
        groups, previous = (
            renumbered((row_norms(centres) ** 2 - 2 * points @ centres.T).argmin(axis=1)),
            groups,
        )
        if (groups == previous).all():
            break
    return groups


def kmeans_starts(points: Array, n_groups: int, seed: int, n_kept: int = 3) -> list[Array]:
    """The tightest distinct results of ten runs of k-means++ (Arthur & Vassilvitskii 2007)."""
    rng = np.random.default_rng(seed)
    found = {}
    for _ in range(10):
        groups, distances = (
            np.zeros(len(points), int),
            row_norms(points - points[rng.integers(len(points))]) ** 2,
        )
        for group in range(1, n_groups):
            if distances.any():
                nearer = row_norms(points - points[rng.choice(len(points), p=distances / distances.sum())]) ** 2
                groups, distances = np.where(nearer < distances, group, groups), np.minimum(nearer, distances)
        groups = lloyd(points, groups)
        members = membership(groups)
        found[groups.tobytes()] = (
            float((row_norms(members.T @ points) ** 2 / members.sum(axis=0)).sum()),
            groups,
        )
    return [groups for _, groups in sorted(found.values(), key=lambda pair: -pair[0])[:n_kept]]


def subspace_embedding(points: Array, n_groups: int) -> Array:
    """Points in which k-means finds groups that span different subspaces: spectral clustering on squared cosines."""
    left, values, _ = np.linalg.svd(points, full_matrices=False)
    leading = (left * values)[:, : min(4 * n_groups, 24)]
    units = quotient(leading, row_norms(leading)[:, None])
    # Products of pairs of coordinates have the squared cosines as inner products, so no T × T matrix is needed.
    lifted = (units[:, :, None] * units[:, None, :]).reshape(len(points), -1)
    lifted = quotient(lifted, np.sqrt(np.maximum(lifted @ lifted.sum(axis=0), 0))[:, None])
    embedding = np.linalg.svd(lifted, full_matrices=False)[0][:, :n_groups]
    return quotient(embedding, row_norms(embedding)[:, None])


def parallel_rows(W: Array) -> tuple[Array, list[Array]]:
    """Blocks of rows within a cosine of 0.9 of their longest, with each block's sum. Rows under a fifth of the
    longest of all are in block −1."""
    lengths = row_norms(W)
    blocks, profiles = np.full(len(W), -1), list[Array]()
    left = np.flatnonzero(lengths > lengths.max() / 5)
    while len(left):
        leader = left[lengths[left].argmax()]
        is_near = W[left] @ W[leader] >= 0.9 * lengths[left] * lengths[leader]
        blocks[left[is_near]] = len(profiles)
        profiles.append(W[left[is_near]].sum(axis=0))
        left = left[~is_near]
    return blocks, profiles


def signed_bands(values: Array) -> Array:
    """Runs of sizes with no gap over a fifth of the largest, numbered upward and signed. Band 0 is near zero."""
    sizes = np.abs(values) / np.abs(values).max()
    order, runs = np.argsort(sizes), np.empty(len(sizes), int)
    runs[order] = np.cumsum(np.diff(sizes[order], prepend=0) > 0.2)
    return (runs + (sizes[runs == 0].max(initial=0) >= 0.5)) * np.sign(values).astype(int)
