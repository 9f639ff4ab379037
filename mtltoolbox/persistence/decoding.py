"""From JSON and arrays back to a model."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import Bunch

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.persistence.classes import FOR_FITTING, Absent, known_classes
from mtltoolbox.persistence.encoding import Node


class UnknownClass(LookupError):
    """The file names a class that prediction needs and that is not registered."""


class Decoder:
    def __init__(self, read_array: Callable[[Node], Array]) -> None:
        self._read_array = read_array
        self._classes = known_classes()

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(entry) for entry in node]
        if not isinstance(node, dict):
            return node
        if node["type"] == "array":
            return self._read_array(node)
        if node["type"] == "object":
            return self._object(node)
        members = {name: self.decode(member) for name, member in node.items() if name != "type"}
        return _BUILDERS[node["type"]](**members)

    def _object(self, node: Node) -> Any:
        name = node["class"]
        parameters = {key: self.decode(value) for key, value in node["parameters"].items()}
        if name not in self._classes:
            if name.partition(":")[0] in (*FOR_FITTING, "unsaved"):
                return Absent(name, parameters)
            raise UnknownClass(name)
        built = self._classes[name](**parameters)
        for key, value in node.get("fitted", {}).items():
            if key.startswith("__") or inspect.isfunction(getattr(type(built), key, None)):
                raise ValueError(f"{key!r} is no fitted attribute")
            vars(built)[key] = self.decode(value)
        return built


def _objects(items: list[Any], shape: list[int]) -> Array:
    return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)


def _sparse(data: Array, indices: Array, indptr: Array, shape: tuple[int, int]) -> Matrix:
    matrix = sparse.csr_array((data, indices, indptr), shape=shape)
    matrix.check_format(full_check=True)  # an index out of range would read foreign memory
    return matrix


def _frame(values: list[Any], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(values)), index=index).set_axis(columns, axis=1)


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    if not 0 <= state["state"]["pos"] <= len(state["state"]["key"]):
        raise ValueError("a random state is out of range")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


_BUILDERS: dict[str, Callable[..., Any]] = {
    "float": lambda value: float(value),
    "tuple": lambda items: tuple(items),
    "set": lambda items: set(items),
    "dict": lambda items: dict(items),
    "bunch": lambda items: Bunch(**dict(items)),
    "objects": _objects,
    "sparse": _sparse,
    "index": lambda values, name: pd.Index(values, name=name, tupleize_cols=False),
    "multi_index": lambda levels: pd.MultiIndex.from_arrays(levels),
    "categorical": lambda codes, categories, ordered: pd.Categorical.from_codes(codes, categories, ordered),
    "series": lambda values, index, name: pd.Series(values, index, name=name),
    "matrix": lambda values, index, columns: pd.DataFrame(values, index, columns),
    "frame": _frame,
    "timestamp": lambda value: pd.Timestamp(value),
    "duration": lambda value: pd.Timedelta(value),
    "period": lambda value, frequency: pd.Period(value, frequency),
    "random_state": _random_state,
}
