"""The optimisation problem: a data fit, a regularizer and a strength."""

from mtltoolbox.problem.problem import Problem, Progress, State

__all__ = ["Problem", "Progress", "State"]
