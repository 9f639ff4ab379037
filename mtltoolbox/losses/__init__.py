"""Losses: functions of a target and a linear predictor."""

from mtltoolbox.losses.base import Loss
from mtltoolbox.losses.by_task import ByTask
from mtltoolbox.losses.huber import Huber
from mtltoolbox.losses.logistic import Logistic
from mtltoolbox.losses.poisson import Poisson
from mtltoolbox.losses.square_root import SquareRoot
from mtltoolbox.losses.squared import Squared

BUILTIN = (Squared, Logistic, Huber, Poisson, SquareRoot)

__all__ = ["BUILTIN", "ByTask", "Huber", "Logistic", "Loss", "Poisson", "SquareRoot", "Squared"]
