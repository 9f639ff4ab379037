"""A fitted model in words and tables, or as JSON."""

from collections.abc import Callable, Iterator, Mapping
from textwrap import indent
from typing import Any

import numpy as np
import pandas as pd
import typer
from sklearn.base import is_classifier

from mtltoolbox.cli.outputs import print_json
from mtltoolbox.estimators.classifier import class_members
from mtltoolbox.persistence.classes import Absent, known_classes
from mtltoolbox.regularizers import Structure
from mtltoolbox.regularizers.findings import LowRank
from mtltoolbox.text import listed, printable

#: The most rows, columns and list entries that are printed; --json has them all.
_ROWS, _COLUMNS, _ENTRIES = 24, 9, 20


def summarize(model: Any) -> dict[str, Any]:
    """What `mtl fit` reports."""
    description = describe(model)
    return {name: description.get(name) for name in ("method", "kind", "shape", "chosen", "solution", "by_class")}


def describe(model: Any) -> dict[str, Any]:
    """The method, its settings and how the fit ended. A plugin's model may lack any of it."""
    settings = model.get_params(deep=False)
    for shown_elsewhere in ("task", "columns", "regularizer"):
        settings.pop(shown_elsewhere, None)
    description: dict[str, Any] = {
        "method": _method(model),
        "kind": "classification" if is_classifier(model) else "regression",
    }
    if schema := getattr(model, "schema_", None):
        roles = pd.Series(schema.roles())
        description |= {
            "classes": schema.classes,
            "target": list(schema.targets),
            "tasks": model.tasks_.tolist(),
            "columns": {role: names.index.tolist() for role, names in roles.groupby(roles, sort=False)},
        }
    return description | {"settings": settings} | _outcome(model) | {"by_class": _for_each_class(model, _outcome)}


def _for_each_class(model: Any, read: Callable[[Any], Any]) -> dict[Any, Any]:
    return {label: read(member) for label, member in class_members(model).items()}


def structure(model: Any) -> Any:
    return getattr(model, "structure_", None) or _for_each_class(model, structure)


def _outcome(model: Any) -> dict[str, Any]:
    outcome = {"shape": _shape(getattr(model, "regularizer_", None)), "chosen": getattr(model, "best_params_", None)}
    if solution := getattr(model, "solution_", None):
        names = ("solver", "converged", "n_iter", "objective", "gap")
        outcome["solution"] = {name: getattr(solution, name, None) for name in names}
    return {name: value for name, value in outcome.items() if value}


def coefficient_table(model: Any) -> pd.DataFrame | None:
    return model.coef_table() if hasattr(model, "coef_table") and hasattr(model, "coef_") else None


def print_description(description: Mapping[str, Any], as_json: bool) -> None:
    filled = {name: value for name, value in description.items() if not _is_empty(value)}
    if as_json:
        print_json(_with_plain_tables(filled))
    else:
        typer.echo(printable("\n".join(_lines(filled))))


def _method(model: Any) -> str:
    if "regularizer" in model.get_params(deep=False):
        name = getattr(model.regularizer, "name", str(model.regularizer))
    else:
        name = next(name for name, cls in known_classes().items() if cls is type(model))
    return name.rpartition(":")[2].removesuffix("/classifier").rpartition("/")[2]


def _shape(regularizer: Any) -> dict[str, Any]:
    if regularizer is None:
        return {}
    parameters = regularizer.parameters if isinstance(regularizer, Absent) else regularizer.get_params(deep=False)
    return {name: value for name, value in parameters.items() if value is not None}


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, Mapping | list) and not value)


def _entries(mapping: Any) -> dict[Any, Any]:
    """A task by task matrix of many tasks is left as its factor."""
    if not isinstance(mapping, Structure):
        return dict(mapping)
    entries = {}
    for name, entry in mapping.entries.items():
        if isinstance(entry, LowRank) and len(entry.labels) > 1000:
            entries[f"{name}_factor"] = pd.DataFrame(entry.factor, index=entry.labels)
        else:
            entries[name] = mapping[name]
    return entries


def _with_plain_tables(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return value.to_dict("split")
    if isinstance(value, Mapping | pd.Series):
        return {name: _with_plain_tables(entry) for name, entry in _entries(value).items()}
    return [_with_plain_tables(entry) for entry in value] if isinstance(value, list | tuple) else value


def _lines(mapping: Mapping[Any, Any]) -> Iterator[str]:
    entries = _entries(mapping)
    for name, value in list(entries.items())[: 2 * _ENTRIES]:
        text = _text(value)
        is_block = "\n" in text or (isinstance(value, Mapping) and value)
        yield f"{name}:\n{indent(text, '  ')}" if is_block else f"{name}: {text}"
    if len(entries) > 2 * _ENTRIES:
        yield f"and {len(entries) - 2 * _ENTRIES:,} more"


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        value = pd.DataFrame(value) if value.ndim == 2 else value.tolist()
    if isinstance(value, pd.DataFrame):
        return value.to_string(max_rows=_ROWS, max_cols=_COLUMNS, float_format="{:.4g}".format)
    if isinstance(value, pd.Series):
        return value.to_string(max_rows=_ROWS, float_format="{:.4g}".format)
    if isinstance(value, Mapping):
        return "\n".join(_lines(value)) or "none"
    if isinstance(value, list | tuple):
        if any(isinstance(entry, Mapping | pd.DataFrame | pd.Series | list | tuple) for entry in value):
            return "\n".join(_lines(dict(enumerate(value, 1))))
        return listed(map(_text, value), _ENTRIES) or "none"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
