"""Compare methods on the same splits."""

from mtltoolbox.comparison.comparing import compare
from mtltoolbox.comparison.methods import BASELINES, DEFAULT_METHODS
from mtltoolbox.comparison.result import Comparison
from mtltoolbox.comparison.study import infer_kind

__all__ = ["BASELINES", "DEFAULT_METHODS", "Comparison", "compare", "infer_kind"]
