"""The built-in components, as a plugin like any other. Each package is loaded when its kind is first asked for."""

from importlib import import_module

from mtltoolbox.registry.hooks import Offer, hookimpl


@hookimpl
def mtl_losses() -> Offer:
    return import_module("mtltoolbox.losses").BUILTIN


@hookimpl
def mtl_regularizers() -> Offer:
    return import_module("mtltoolbox.regularizers").BUILTIN


@hookimpl
def mtl_solvers() -> Offer:
    return import_module("mtltoolbox.solvers").BUILTIN


@hookimpl
def mtl_models() -> Offer:
    return import_module("mtltoolbox.models").BUILTIN


@hookimpl
def mtl_datasets() -> Offer:
    return import_module("mtltoolbox.datasets").BUILTIN
