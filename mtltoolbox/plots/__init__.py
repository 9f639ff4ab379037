"""Pictures of fitted models and of comparisons.

Each function draws on `ax`, or on a new pyplot figure, and returns the axes. One that does not apply raises
`NotApplicable` with the reason, before it draws.
"""

from mtltoolbox.plots.fitting import convergence, path, tuning
from mtltoolbox.plots.grouping import facets, task_groups
from mtltoolbox.plots.scores import comparison, gains
from mtltoolbox.plots.sharing import coefficients, relatedness

__all__ = [
    "coefficients",
    "comparison",
    "convergence",
    "facets",
    "gains",
    "path",
    "relatedness",
    "task_groups",
    "tuning",
]
