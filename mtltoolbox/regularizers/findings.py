"""A fitted W as a regularizer reads it, and the report that becomes `structure_`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array
from mtltoolbox.errors import suggest
from mtltoolbox.regularizers.context import Context


@dataclass(frozen=True)
class LowRank:
    """The labelled matrix factor · factorᵀ, which is only formed when it is asked for."""

    factor: Array
    labels: pd.Index

    def expand(self) -> pd.DataFrame:
        return pd.DataFrame(self.factor @ self.factor.T, index=self.labels, columns=self.labels)


class Structure(Mapping[str, Any]):
    """What a method learnt, in the user's labels and units. Read it by key or by attribute."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
        self.entries = dict(entries)

    def __getitem__(self, key: str) -> Any:
        entry = self.entries[key]
        return entry.expand() if isinstance(entry, LowRank) else entry

    def __getattr__(self, key: str) -> Any:
        entries = vars(self).get("entries", {})
        if key not in entries:
            raise AttributeError(f"This structure has no {key!r}. {suggest(key, entries)}")
        return self[key]

    def __contains__(self, key: object) -> bool:
        return key in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return f"Structure({', '.join(self.entries)})"


@dataclass(frozen=True)
class Fitted:
    """A solution of the scaled problem, with the means to report it."""

    context: Context
    #: d × T
    W: Array
    #: The matrices that add up to W; more than one for a split.
    parts: list[Array]
    #: A learned structure, or the factors (U, Θ).
    learned: Any = None

    @property
    def tasks(self) -> pd.Index:
        return self.context.labels.tasks

    @property
    def features(self) -> pd.Index:
        return pd.Index(self.context.labels.features)

    @property
    def coef(self) -> Array:
        """W in the user's units."""
        return self.context.scaling.to_user(self.W)

    def table(self, W: Array) -> pd.DataFrame:
        """Coefficients in the user's units, one row a task."""
        return pd.DataFrame(self.context.scaling.to_user(W).T, index=self.tasks, columns=self.features)

    def mean(self, W: Array) -> pd.Series:
        return pd.Series(self.context.scaling.to_user(W).mean(axis=1), index=self.features)

    def support(self, W: Array) -> list[str]:
        """The features that some task uses."""
        names = self.context.labels.features
        return [names[row] for row in np.flatnonzero(W.any(axis=1))]

    def standing_out(self, sizes: Array) -> list[Any]:
        """The tasks whose size is over three times the median and over a quarter of the largest.

        An alpha that predicts well leaves many sizes small but not zero, so being non-zero marks too many.
        """
        return self.tasks[sizes > max(3 * np.quantile(sizes, 0.5, method="lower"), sizes.max() / 4)].tolist()

    def outliers(self, own_parts: Array) -> dict[str, Any]:
        distance = np.linalg.norm(own_parts, axis=0)
        return {"distance": self.by_task(distance), "outlier_tasks": self.standing_out(distance)}

    def by_task(self, values: Array) -> pd.Series:
        return pd.Series(values, index=self.tasks)

    def subspace(self, W: Array, rank: int | None = None) -> dict[str, Any]:
        """The rank, and an orthonormal basis of the space that the tasks' coefficients span."""
        left, values, _ = np.linalg.svd(W, full_matrices=False)
        kept = np.flatnonzero(values > 1e-9 * values[0])[:rank]
        basis = np.linalg.qr(left[:, kept] / self.context.scaling.features[:, None])[0]
        return {"rank": len(kept), "subspace": pd.DataFrame(basis, index=self.features)}
