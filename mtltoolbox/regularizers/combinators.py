"""Ways to make a regularizer of others. `lowering.py` says what each means to a solver."""

from typing import Any

from mtltoolbox.data.arrays import Array, Matrix
from mtltoolbox.regularizers.base import Regularizer, bind
from mtltoolbox.regularizers.context import Context
from mtltoolbox.regularizers.findings import Fitted


class Split(Regularizer):
    """min over W = P + Q of first(P) + second(Q)"""

    def __init__(self, first: Regularizer, second: Regularizer) -> None:
        self.first = first
        self.second = second

    def bind(self, context: Context) -> Regularizer:
        return Split(bind(self.first, context), bind(self.second, context))

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return {"parts": [fitted.table(part) for part in fitted.parts]}


class Shared(Regularizer):
    """W = w₀1ᵀ, with `regularizer` on the column √T·w₀, which is as long as W. None leaves w₀ free."""

    def __init__(self, regularizer: Regularizer | None = None) -> None:
        self.regularizer = regularizer

    def bind(self, context: Context) -> Regularizer:
        return Shared(self.regularizer and bind(self.regularizer, context))


class Deviations(Regularizer):
    """min over W = w₀1ᵀ + Q of regularizer(Q): any regularizer, on the tasks' deviations from a free mean."""

    def __init__(self, regularizer: Regularizer) -> None:
        self.regularizer = regularizer

    def bind(self, context: Context) -> Regularizer:
        return Split(Shared(), self.regularizer)

    def describe(self, fitted: Fitted) -> dict[str, Any]:
        return describe_deviations(fitted)


class OnTasks(Regularizer):
    """regularizer(W · operator), for a T × k matrix such as the differences between tasks."""

    def __init__(self, regularizer: Regularizer, operator: Matrix) -> None:
        self.regularizer = regularizer
        self.operator = operator

    def bind(self, context: Context) -> Regularizer:
        if self.operator.shape[0] != context.n_tasks:
            raise ValueError(f"The operator has {self.operator.shape[0]} rows for {context.n_tasks} tasks.")
        return OnTasks(bind(self.regularizer, context), self.operator)


class Around(Regularizer):
    """regularizer(W − centre), for a d × T centre in the scaled problem's units."""

    def __init__(self, regularizer: Regularizer, centre: Array) -> None:
        self.regularizer = regularizer
        self.centre = centre

    def bind(self, context: Context) -> Regularizer:
        return Around(bind(self.regularizer, context), self.centre)


class OffSubspace(Regularizer):
    """‖W − W·basis·basisᵀ‖F², for a T × k basis with orthonormal columns."""

    def __init__(self, basis: Array) -> None:
        self.basis = basis


def describe_deviations(fitted: Fitted) -> dict[str, Any]:
    mean, deviations = fitted.parts[0], sum(fitted.parts[2:], fitted.parts[1])
    return {"mean": fitted.mean(mean), "deviations": fitted.table(deviations), **fitted.outliers(deviations)}
