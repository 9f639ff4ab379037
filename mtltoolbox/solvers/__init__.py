"""Solvers: each says why it cannot take a problem, or yields states that approach its optimum."""

from mtltoolbox.solvers.admm import Admm
from mtltoolbox.solvers.alternating import Alternating
from mtltoolbox.solvers.base import Solver
from mtltoolbox.solvers.bcd import Bcd
from mtltoolbox.solvers.conic import Cvxpy
from mtltoolbox.solvers.direct import Direct
from mtltoolbox.solvers.driver import Solution, solve
from mtltoolbox.solvers.fista import Fista
from mtltoolbox.solvers.oscar_admm import OscarAdmm
from mtltoolbox.solvers.quadratic import QuadraticSolver

BUILTIN = (Admm, Fista, Bcd, Direct, Alternating, Cvxpy, OscarAdmm)

__all__ = ["BUILTIN", "QuadraticSolver", "Solution", "Solver", "solve"]
