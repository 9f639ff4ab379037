"""The names under which classes are saved. They are part of the format: add to them, and change none."""

import inspect
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sklearn import model_selection
from sklearn.base import ClassifierMixin, RegressorMixin

from mtltoolbox import losses, registry, regularizers
from mtltoolbox.data.inputs import Columns, Schema
from mtltoolbox.data.inputs.categories import Category
from mtltoolbox.data.inputs.columns import MissingCode
from mtltoolbox.data.inputs.features import Features
from mtltoolbox.data.scaling import Ranges, Scaling
from mtltoolbox.data.tasks import Labels
from mtltoolbox.estimators.regularized import MultiTaskClassifier, MultiTaskRegressor
from mtltoolbox.regularizers.findings import LowRank, Structure
from mtltoolbox.scale.census import Census, Column
from mtltoolbox.scale.summaries import Recipe, Summaries
from mtltoolbox.scale.sums import Sums
from mtltoolbox.scale.vocabulary import Vocabulary
from mtltoolbox.solvers.driver import Solution

#: Kinds that only fitting needs, so that a model can predict without them.
FOR_FITTING = ("regularizer", "solver", "splitter")

_FIXED: dict[str, type] = {
    "estimator:regressor": MultiTaskRegressor,
    "estimator:classifier": MultiTaskClassifier,
    "record:category": Category,
    "record:columns": Columns,
    "record:features": Features,
    "record:labels": Labels,
    "record:low_rank": LowRank,
    "record:missing_code": MissingCode,
    "record:scaling": Scaling,
    "record:schema": Schema,
    "record:solution": Solution,
    "record:structure": Structure,
    "record:summaries": Summaries,
    "record:summaries/census": Census,
    "record:summaries/column": Column,
    "record:summaries/ranges": Ranges,
    "record:summaries/recipe": Recipe,
    "record:summaries/sums": Sums,
    "record:summaries/vocabulary": Vocabulary,
}
_SPLITTERS = [
    *("KFold", "GroupKFold", "StratifiedKFold", "StratifiedGroupKFold", "RepeatedKFold", "RepeatedStratifiedKFold"),
    *("ShuffleSplit", "GroupShuffleSplit", "StratifiedShuffleSplit", "PredefinedSplit", "TimeSeriesSplit"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
]


@dataclass(frozen=True, repr=False)
class Absent:
    """Stands for a setting that could not be saved or is not installed. The model predicts, but cannot be refitted."""

    name: str
    parameters: dict[str, Any]

    def __repr__(self) -> str:
        return f"<{self.name}, which is not available here: register it, then load the model again>"


def known_classes() -> dict[str, type]:
    """Every class that a file may name, under "kind:name"."""
    known: dict[str, Any] = _FIXED | {f"splitter:{name}": getattr(model_selection, name) for name in _SPLITTERS}
    for kind in ("loss", "regularizer", "solver"):
        known |= {f"{kind}:{entry.name}": entry.factory for entry in registry.entries(kind)}
    # Combinators and blocks are public, but are no methods in the registry.
    for kind, package, base in (("loss", losses, losses.Loss), ("regularizer", regularizers, regularizers.Regularizer)):
        for member in vars(package).values():
            if isinstance(member, type) and issubclass(member, base) and not inspect.isabstract(member):
                known[f"{kind}:built-in/{member.name}"] = member
    for entry in registry.entries("model"):
        known |= _model_classes(entry)
    return known


def _model_classes(entry: registry.Entry) -> dict[str, type]:
    """A model's factory may be a function. Then they are the estimators that it refers to, or returns by default."""
    if isinstance(entry.factory, type):
        return {f"model:{entry.name}": entry.factory}
    found: list[Any] = []
    if inspect.isfunction(entry.factory):
        scope = inspect.getclosurevars(entry.factory)
        found += [value for _, value in sorted({**scope.globals, **scope.nonlocals}.items())]
    for parameters in ({}, {"loss": "logistic"}):
        with suppress(Exception):  # it may need arguments, and a broken one must not harm the rest
            found.append(type(entry.factory(**parameters)))
    estimators = [cls for cls in found if isinstance(cls, type) and issubclass(cls, RegressorMixin | ClassifierMixin)]
    return {f"model:{entry.name}{'/classifier' * issubclass(cls, ClassifierMixin)}": cls for cls in estimators}
