"""Looking inside scikit-learn's pipelines and searches."""

from typing import Any


def wrapped(model: Any) -> Any:
    """A pipeline's last step, a fitted search's best model, and else None."""
    return model.steps[-1][1] if hasattr(model, "steps") else getattr(model, "best_estimator_", None)


def final_step(model: Any) -> Any:
    """The model itself, or the one inside any number of wrappers."""
    return model if (inner := wrapped(model)) is None else final_step(inner)
