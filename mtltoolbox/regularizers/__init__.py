"""Regularizers: the forms they take, the blocks and combinators they are made of, and the named methods."""

from mtltoolbox.regularizers.base import Convex, Grid, LearnedStructure, Regularizer, Scaled, Sum
from mtltoolbox.regularizers.blocks.adaptors import Chained
from mtltoolbox.regularizers.blocks.simple import NonNegative, Ridge, RowNorm
from mtltoolbox.regularizers.blocks.sorted_l1 import sorted_l1_prox
from mtltoolbox.regularizers.blocks.spectral import Spectral
from mtltoolbox.regularizers.combinators import Around, Deviations, OffSubspace, OnTasks, Shared, Split
from mtltoolbox.regularizers.context import Context
from mtltoolbox.regularizers.factorized import Factorized
from mtltoolbox.regularizers.findings import Fitted, Structure
from mtltoolbox.regularizers.methods import (
    baselines,
    capped,
    clustered,
    facets,
    graph,
    grouped,
    l1q,
    l21,
    lasso,
    low_rank,
    mean,
    oscar,
    prior,
    splits,
    temporal,
    tree,
)

BUILTIN = (
    baselines.Independent,
    baselines.Pooled,
    baselines.PooledSlopes,
    lasso.Lasso,
    oscar.Oscar,
    prior.Prior,
    mean.Mean,
    mean.RobustMean,
    mean.SharedLasso,
    l21.L21,
    l1q.L1q,
    l21.SparseL21,
    capped.CappedL1,
    splits.Dirty,
    splits.RobustL21,
    low_rank.Trace,
    low_rank.Mtfl,
    low_rank.Mtrl,
    clustered.Aso,
    clustered.ConvexAso,
    splits.RobustTrace,
    splits.SparseTrace,
    clustered.Clustered,
    grouped.Kmeans,
    grouped.Gmtl,
    graph.Graph,
    graph.GraphFused,
    tree.Tree,
    temporal.Temporal,
    temporal.Fused,
    temporal.SqrtFused,
    facets.GoMtl,
    facets.OscarMtl,
)

__all__ = [
    "BUILTIN",
    "Around",
    "Chained",
    "Context",
    "Convex",
    "Deviations",
    "Factorized",
    "Fitted",
    "Grid",
    "LearnedStructure",
    "NonNegative",
    "OffSubspace",
    "OnTasks",
    "Regularizer",
    "Ridge",
    "RowNorm",
    "Scaled",
    "Shared",
    "Spectral",
    "Split",
    "Structure",
    "Sum",
    "sorted_l1_prox",
]
