"""Tasks as mixtures of a few basis vectors."""

from typing import Any

import numpy as np
import pandas as pd

from mtltoolbox.regularizers.base import Grid, Regularizer
from mtltoolbox.regularizers.blocks.simple import RowNorm
from mtltoolbox.regularizers.blocks.sorted_l1 import PairwiseMax
from mtltoolbox.regularizers.context import Context
from mtltoolbox.regularizers.factorized import Factorized
from mtltoolbox.regularizers.findings import Fitted
from mtltoolbox.regularizers.grouping import count_grid, parallel_rows, signed_bands
from mtltoolbox.regularizers.methods.lasso import Lasso


class OscarMtl(Factorized):
    """W = UΘ, U ≥ 0: eta·‖U‖F² + Σ_k [lambda1·‖θ_k‖₁ + lambda2·Σ_(t<t') max(|θ_kt|, |θ_kt'|)]

    Features form facets, and on each facet the tasks form groups of their own, with either sign. As U ≥ 0, the model
    depends on how each feature is signed. alpha = 1/m gives the paper's equation 3.2. Rescaling U against Θ leaves W
    alone, so only alpha, n_facets and lambda2 / lambda1 need tuning. `shared_mean=True` is a variant that is not in
    the paper: W = w₀1ᵀ + UΘ, with eta·‖w₀‖² added, so that tasks shrink toward their mean and not toward zero.

    Source: Gupta, Rana, Phung & Venkatesh 2015.
    """

    is_non_negative = True

    def __init__(
        self, n_facets: Any = "cv", eta: Any = 1.0, lambda1: Any = 1.0, lambda2: Any = "cv", shared_mean: bool = False
    ) -> None:
        self.n_facets = n_facets
        self.eta = eta
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.shared_mean = shared_mean

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        l1 = self.lambda1 if isinstance(self.lambda1, int | float) and self.lambda1 > 0 else 1.0
        return {
            "n_facets": list(dict.fromkeys(min(count, n_features) for count in (4, 3, 2, 6, 9))),
            "lambda2": [ratio * l1 / max(n_tasks - 1, 1) for ratio in (10.0, 1.0)],
        }

    def bind(self, context: Context) -> Regularizer:
        if self.shared_mean not in (True, False):
            raise ValueError(f"oscar_mtl: shared_mean must be True or False, not {self.shared_mean!r}.")
        pairs = self._number("lambda2")
        l1 = self._number("lambda1", above=pairs == 0 or context.n_tasks == 1)
        return OscarMtl(self._count("n_facets"), self._number("eta", above=True), l1, pairs, self.shared_mean)

    @property
    def n_fixed(self) -> int:
        return int(self.shared_mean)

    @property
    def most_facets(self) -> int:
        return self.n_facets

    @property
    def basis_ridge(self) -> float:
        return self.eta

    def code_norm(self, n_tasks: int) -> RowNorm:
        return PairwiseMax(self.lambda1, self.lambda2)

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        """Also the task groups. On a facet, a `group` is tasks whose loadings tie in size; group 0 leaves it out.

        At an alpha that predicts well, facets overlap and few loadings tie exactly. So there is a coarser reading too:
        `feature_blocks` joins the features that load alike, and `block_groups` has each task's signed band on each.
        """
        findings = super().describe(fitted)
        loadings = findings["loadings"].to_numpy().T
        sizes = np.abs(loadings) / fitted.context.scaling.targets * fitted.context.scaling.targets.mean()
        groups = [np.unique(np.append(0, row.round(9)), return_inverse=True)[1][1:] for row in sizes]
        table = {
            "facet": np.repeat(np.arange(len(loadings)), len(fitted.tasks)),
            "task": fitted.tasks[np.tile(np.arange(len(fitted.tasks)), len(loadings))],
            "group": np.array(groups, int).ravel(),
            "sign": np.sign(loadings).astype(int).ravel(),
            "loading": loadings.ravel(),
        }
        free = self.fixed_and_free(fitted.learned)[1]
        blocks, profiles = parallel_rows(free.W)
        return findings | {
            "task_groups": pd.DataFrame(table),
            "feature_blocks": pd.Series(blocks, index=fitted.features)[blocks >= 0],
            "block_groups": pd.DataFrame(dict(enumerate(map(signed_bands, profiles))), index=fitted.tasks),
        }


class GoMtl(Factorized):
    """W = UΘ: ‖U‖F² + ‖Θ‖₁

    Each task mixes a few of some latent tasks, so groups may overlap.

    Source: Kumar & Daumé 2012.
    """

    basis_ridge = 1.0

    def __init__(self, rank: Any = "cv") -> None:
        self.rank = rank

    def grid(self, n_features: int, n_tasks: int) -> Grid:
        return {"rank": count_grid(min(n_features, n_tasks))}

    def bind(self, context: Context) -> Regularizer:
        return GoMtl(self._count("rank"))

    @property
    def most_facets(self) -> int:
        return self.rank

    def code_norm(self, n_tasks: int) -> RowNorm:
        return Lasso()
