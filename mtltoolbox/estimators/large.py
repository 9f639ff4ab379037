"""What a regularized estimator needs in order to fit summaries or a Dask DataFrame, and what it must refuse."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import is_classifier

from mtltoolbox.data.inputs import Schema
from mtltoolbox.estimators.settings import read_seed, read_setup
from mtltoolbox.losses import Logistic, Poisson
from mtltoolbox.scale import Summaries
from mtltoolbox.scale.summarizing import make_recipe
from mtltoolbox.tuning.sampling import Samples
from mtltoolbox.tuning.training import Setup

_UNTUNED = "or give numbers for alpha, intercept_pooling and the regularizer's shape"


@dataclass(frozen=True)
class Source:
    schema: Schema
    setup: Setup
    sampler: Callable[[bool], Samples]


def read_source(model: Any, X: Any, **beside: Any) -> Source | None:
    """None if X is data in memory. `beside` holds y, sample_weight and groups."""
    frames = sys.modules.get("dask.dataframe")
    if not (isinstance(X, Summaries) or (frames and isinstance(X, frames.DataFrame))):
        return None
    for name in ("exposure", "class_weight"):
        if getattr(model, name, None) is not None:
            raise ValueError(f"{name} needs the rows in memory. Express it through the target and the rows' weights.")
    return _from_summaries(model, X, beside) if isinstance(X, Summaries) else _from_dask(model, X, beside)


def _from_summaries(model: Any, summaries: Summaries, beside: dict[str, Any]) -> Source:
    recipe = summaries.recipe
    for name in [name for name, value in beside.items() if value is not None]:
        raise ValueError(f"Summaries hold their targets, weights and folds, so fit takes no {name} with them.")
    for name in ("task", "columns"):
        if getattr(model, name) not in (None, made := getattr(recipe, name)):
            raise ValueError(f"The summaries were made with {name}={made!r}. Set the same, or leave it out.")
    if is_classifier(model):
        raise ValueError("Summaries serve MultiTaskRegressor only. Give a classifier rows, or a Dask DataFrame.")
    schema = summaries.schema()
    setup = read_setup(model, schema.labels, is_wide=False)
    if not setup.loss.is_squared:
        raise ValueError(f"Summaries serve the squared loss only, not {setup.loss.name}. Fit the rows.")
    summaries.warn_of_unlike_spreads()
    return Source(schema, setup, _checking_folds(model, summaries, summaries.samples))


def _from_dask(model: Any, X: Any, beside: dict[str, Any]) -> Source:
    from mtltoolbox.scale.cluster import Partitions

    seed, target = read_seed(model.random_state), getattr(beside["y"], "name", None)
    recipe = make_recipe(model.task, target, model.columns, model.cv, None if beside["groups"] is None else seed)
    partitions = Partitions.of(X, beside, recipe, seed)
    if is_classifier(model):
        partitions = partitions.with_classes()
    summaries = partitions.summaries
    schema = replace(summaries.schema(), classes=partitions.classes)
    setup = read_setup(model, schema.labels, is_wide=False)
    if not (setup.loss.is_squared or type(setup.loss) in (Logistic, Poisson)):
        raise ValueError(f"On Dask the loss is squared, logistic or poisson, not {setup.loss.name}.")
    if isinstance(setup.loss, Poisson) and summaries.census.least_target < 0:
        raise ValueError(
            f"The Poisson loss needs targets of at least zero, but one is {summaries.census.least_target:g}."
        )
    if not is_classifier(model):
        summaries.warn_of_unlike_spreads()
    sampler = summaries.samples if setup.loss.is_squared else partitions.samples
    return Source(schema, setup, _checking_folds(model, summaries, sampler))


def _checking_folds(model: Any, summaries: Summaries, sampler: Callable[[bool], Samples]) -> Callable[[bool], Samples]:
    def checked(with_folds: bool) -> Samples:
        n_folds = summaries.recipe.cv
        if with_folds and n_folds == 1:
            raise ValueError(f"One fold cannot tune. Summarize with cv=5, {_UNTUNED}.")
        if with_folds and not (isinstance(model.cv, int) and model.cv == n_folds):
            raise ValueError(f"The summaries have {n_folds} folds, but cv is {model.cv!r}. Set cv={n_folds}.")
        if with_folds and summaries.recipe.group_seed is not None and not summaries.held_out().any():
            raise ValueError(f"All groups fell into one fold. Choose another random_state, {_UNTUNED}.")
        return sampler(with_folds)

    return checked
