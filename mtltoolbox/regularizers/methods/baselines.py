"""The two ends between which every method lies: share nothing, or share all."""

from typing import Any

from mtltoolbox.regularizers.base import Regularizer
from mtltoolbox.regularizers.blocks.simple import Ridge
from mtltoolbox.regularizers.combinators import Shared
from mtltoolbox.regularizers.context import Context
from mtltoolbox.regularizers.findings import Fitted


class Independent(Regularizer):
    """½‖W‖F², with no pooling of intercepts

    Tasks have nothing in common: a ridge model for each.

    Source: single-task learning (STL).
    """

    intercepts = "own"

    def bind(self, context: Context) -> Regularizer:
        return 0.5 * Ridge()


class PooledSlopes(Regularizer):
    """½‖W‖F² with all tasks equal, and an intercept for each

    Tasks differ only in their level.

    Source: the fixed-effects model.
    """

    def bind(self, context: Context) -> Regularizer:
        return Shared(0.5 * Ridge())

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return {"mean": fitted.mean(fitted.W)}


class Pooled(PooledSlopes):
    """½‖W‖F² with all tasks equal, intercepts too

    Tasks do not differ: one ridge model for all rows.

    Source: all-task learning (ATL).
    """

    intercepts = "equal"
