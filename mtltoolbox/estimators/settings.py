"""Checks of the estimators' parameters, made before any work."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from mtltoolbox.data.arrays import Array
from mtltoolbox.tuning.shapes import Choices


def read_alphas(alpha: Any, name: str = "alpha") -> Array | None:
    """None for a grid from the data."""
    if isinstance(alpha, str) and alpha in ("cv", "cv-1se"):
        return None
    alphas = np.atleast_1d(alpha)
    if (
        alphas.dtype.kind not in "iuf"
        or alphas.ndim > 1
        or not len(alphas)
        or not (np.isfinite(alphas) & (alphas >= 0)).all()
    ):
        raise ValueError(f"{name} must be a number of at least 0, a list of them, 'cv' or 'cv-1se', not {alpha!r}.")
    return alphas.astype(float)


def read_pooling(pooling: Any) -> Choices:
    if isinstance(pooling, str) and pooling == "cv":
        return Choices(["ratio", 0.0], is_exhaustive=True)
    values = list(pooling) if isinstance(pooling, list | tuple | np.ndarray) else [pooling]
    if not values or not all(isinstance(value, Real) and 0 <= float(value) < np.inf for value in values):
        raise ValueError(f"intercept_pooling must be a number of at least 0, a list of them or 'cv', not {pooling!r}.")
    return Choices([float(value) for value in values], is_exhaustive=True)


def check_settings(model: Any) -> None:
    options: dict[str, tuple[Any, ...]] = {
        "standardize": (True, False, "features"),
        "task_weight": ("rows", "equal"),
        "fit_intercept": (True, False),
    }
    for name, allowed in options.items():
        if getattr(model, name) not in allowed:
            raise ValueError(f"{name} must be one of {allowed}, not {getattr(model, name)!r}.")
    if not isinstance(model.tol, Real) or not 0 <= float(model.tol) < np.inf:
        raise ValueError(f"tol must be a number of at least 0, not {model.tol!r}.")
    if not isinstance(model.max_iter, Integral) or int(model.max_iter) < 1:
        raise ValueError(f"max_iter must be a whole number of at least 1, not {model.max_iter!r}.")
