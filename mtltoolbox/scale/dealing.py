"""Folds for rows that are seen once. They do not depend on where a stream is cut into chunks."""

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs.cells import whole
from mtltoolbox.jit import kernel


def label_keys(labels: Array, seed: int) -> Array:
    """A random number for each label, the same in every chunk and process."""
    keys = pd.util.hash_array(whole(labels).astype(str).astype(object), categorize=False)
    return pd.util.hash_array(keys ^ np.uint64(seed))


@kernel()
def deal(task: Array, keys: Array, dealt: Array, n_folds: int) -> Array:
    """Each round of a task's rows gives one to every fold. `dealt` counts each task's rows so far, and is updated.

    A round starts at a random fold, or a period in the data, such as five weekdays, would line up with the folds.
    """
    fold = np.empty(len(task), np.int64)
    for row, t in enumerate(task):
        mixed = keys[t] + np.uint64(dealt[t] // n_folds) * np.uint64(0x9E3779B97F4A7C15)  # SplitMix64
        mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        fold[row] = (np.int64(mixed >> np.uint64(33)) + dealt[t]) % n_folds
        dealt[t] += 1
    return fold
