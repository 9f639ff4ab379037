"""Public data sets, and generators that return the structure they planted."""

from collections.abc import Callable

from mtltoolbox.datasets.dataset import Dataset
from mtltoolbox.datasets.facets import make_synthetic_i, make_synthetic_ii
from mtltoolbox.datasets.loaders import (
    load_computer,
    load_emotions,
    load_heart,
    load_landmine,
    load_parkinsons,
    load_school,
    load_spam,
)
from mtltoolbox.datasets.nonlinear import make_nonlinear
from mtltoolbox.datasets.planted import (
    make_clusters,
    make_dirty,
    make_equal_magnitudes,
    make_graph,
    make_low_rank,
    make_low_rank_sparse,
    make_outlier_tasks,
    make_shared_mean,
    make_shared_support,
    make_temporal,
    make_tree,
)
from mtltoolbox.datasets.sampling import Simulation
from mtltoolbox.datasets.sources import make_missing_sources

BUILTIN: dict[str, Callable[[], Dataset]] = {
    "school": load_school,
    "landmine": load_landmine,
    "parkinsons": load_parkinsons,
    "computer": load_computer,
    "spam": load_spam,
    "emotions": load_emotions,
    "heart": load_heart,
    "synthetic-i": make_synthetic_i,
    "synthetic-ii": make_synthetic_ii,
}

__all__ = [
    "BUILTIN",
    "Dataset",
    "Simulation",
    "load_computer",
    "load_emotions",
    "load_heart",
    "load_landmine",
    "load_parkinsons",
    "load_school",
    "load_spam",
    "make_clusters",
    "make_dirty",
    "make_equal_magnitudes",
    "make_graph",
    "make_low_rank",
    "make_low_rank_sparse",
    "make_missing_sources",
    "make_nonlinear",
    "make_outlier_tasks",
    "make_shared_mean",
    "make_shared_support",
    "make_synthetic_i",
    "make_synthetic_ii",
    "make_temporal",
    "make_tree",
]
