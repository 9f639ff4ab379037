"""Data that is ready for the estimators."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mtltoolbox.data.inputs import Columns
from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.estimators.naming import make_estimator, parse_method
from mtltoolbox.registry import get_loss


@dataclass(frozen=True)
class Job:
    X: Any
    y: Any
    task: str | None
    #: "regression" or "classification".
    kind: str
    columns: Columns
    sample_weight: Any = None
    groups: Any = None
    #: How the files were read, as JSON holds it. It is saved with a model, for `mtl predict`.
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def classify(self) -> bool:
        return self.kind == "classification"

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments of an estimator's `fit`."""
        extras = {"sample_weight": self.sample_weight, "groups": self.groups}
        return {"X": self.X, "y": self.y} | {name: value for name, value in extras.items() if value is not None}

    def estimator(self, method: str, **settings: Any) -> TaskEstimator:
        """The unfitted estimator for a text such as "l1q:q=3". Settings that are None keep their defaults."""
        return make_estimator(method, self.classify, task=self.task, columns=self.columns, **read_settings(**settings))


def read_settings(**given: Any) -> dict[str, Any]:
    """Estimator parameters from options, where a loss may be "huber:delta=2" and alpha "0.1,1"."""
    settings = {name: value for name, value in given.items() if value is not None}
    if isinstance(loss := settings.get("loss"), str) and ":" in loss:
        name, parameters = parse_method(loss)
        settings["loss"] = get_loss(name, **parameters)
    if isinstance(alpha := settings.get("alpha"), str):
        with suppress(ValueError):  # "cv", or a mistake that the estimator explains
            alphas = [float(each) for each in alpha.split(",")]
            settings["alpha"] = alphas if len(alphas) > 1 else alphas[0]
    return settings
