"""Checks for a loss, a regularizer or a solver, in any test framework or none.

Each takes an object, a class or a name. It raises `CheckFailed` with what is wrong, or returns notes on what it could
not check.
"""

from mtltoolbox.testing.checks import CheckFailed, check_loss, check_regularizer, check_solver
from mtltoolbox.testing.installed import Outcome, check_installed

__all__ = ["CheckFailed", "Outcome", "check_installed", "check_loss", "check_regularizer", "check_solver"]
