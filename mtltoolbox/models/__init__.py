"""Estimators that are more than a regularizer."""

from collections.abc import Callable

from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.models import blend, gaussian_prior, gp, imsf, shared_layers

BUILTIN: dict[str, Callable[..., TaskEstimator]] = {
    "gaussian_prior": gaussian_prior.gaussian_prior,
    "imsf": imsf.imsf,
    "gp": gp.gp,
    "shared_layers": shared_layers.shared_layers,
    "blend": blend.blend,
}
