"""Multi-task learning by structural regularization.

Public names are loaded on first use, so that importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mtltoolbox.comparison import compare
    from mtltoolbox.data.inputs import Columns
    from mtltoolbox.errors import NotApplicable
    from mtltoolbox.estimators.regularized import MultiTaskClassifier, MultiTaskRegressor
    from mtltoolbox.losses import Loss
    from mtltoolbox.persistence import load, save
    from mtltoolbox.problem import Problem, State
    from mtltoolbox.registry import (
        get_dataset,
        get_loss,
        get_model,
        get_regularizer,
        get_solver,
        hookimpl,
        register,
    )
    from mtltoolbox.regularizers import Convex, Deviations, Regularizer, Split
    from mtltoolbox.scale import Summaries, summarize
    from mtltoolbox.solvers import Solver
    from mtltoolbox.stability import stability_selection
    from mtltoolbox.verification import verify

_HOMES = {
    "comparison": ["compare"],
    "data.inputs": ["Columns"],
    "errors": ["NotApplicable"],
    "estimators.regularized": ["MultiTaskClassifier", "MultiTaskRegressor"],
    "losses": ["Loss"],
    "persistence": ["load", "save"],
    "problem": ["Problem", "State"],
    "registry": [
        "get_dataset",
        "get_loss",
        "get_model",
        "get_regularizer",
        "get_solver",
        "hookimpl",
        "register",
    ],
    "regularizers": ["Convex", "Deviations", "Regularizer", "Split"],
    "scale": ["Summaries", "summarize"],
    "solvers": ["Solver"],
    "stability": ["stability_selection"],
    "verification": ["verify"],
}
_SUBPACKAGES = ("datasets", "losses", "plots", "registry", "regularizers", "solvers", "testing")

__all__ = [
    "Columns",
    "Convex",
    "Deviations",
    "Loss",
    "MultiTaskClassifier",
    "MultiTaskRegressor",
    "NotApplicable",
    "Problem",
    "Regularizer",
    "Solver",
    "Split",
    "State",
    "Summaries",
    "compare",
    "get_dataset",
    "get_loss",
    "get_model",
    "get_regularizer",
    "get_solver",
    "hookimpl",
    "load",
    "register",
    "save",
    "stability_selection",
    "summarize",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
