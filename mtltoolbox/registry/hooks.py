"""The hooks through which plugins, and the built-ins, offer components.

Each returns a list of classes (or functions, for data sets and models), or a dict of them by name.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pluggy

PROJECT = "mtltoolbox"
hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)

Offer = Iterable[Callable[..., Any]] | Mapping[str, Callable[..., Any]]

#: The hook for each kind of component.
HOOKS = {
    "loss": "mtl_losses",
    "regularizer": "mtl_regularizers",
    "solver": "mtl_solvers",
    "model": "mtl_models",
    "dataset": "mtl_datasets",
}


class Specifications:
    @_hookspec
    def mtl_losses(self) -> Offer | None:
        """Subclasses of `Loss`."""

    @_hookspec
    def mtl_regularizers(self) -> Offer | None:
        """Subclasses of `Regularizer`."""

    @_hookspec
    def mtl_solvers(self) -> Offer | None:
        """Subclasses of `Solver`."""

    @_hookspec
    def mtl_models(self) -> Offer | None:
        """Estimator classes, or functions that return an estimator."""

    @_hookspec
    def mtl_datasets(self) -> Offer | None:
        """Functions that return a `Dataset`."""
