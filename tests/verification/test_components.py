"""Whatever is registered passes the public checks."""

import numpy as np
import pytest

import mtltoolbox as mtl
from mtltoolbox import registry
from mtltoolbox.testing import check_installed, check_regularizer


@pytest.mark.parametrize("name", [name for kind in ("loss", "regularizer", "solver") for name in registry.names(kind)])
def test_registered_component(name):
    (outcome,) = check_installed([name])
    assert outcome.status == ("unverified" if name == "cvxpy" else "passed"), outcome.remarks


@pytest.mark.parametrize("q", [1.01, 1.5, 3, 50, np.inf])
def test_l1q(q):
    assert check_regularizer(mtl.get_regularizer("l1q", q=q)) == []


def test_a_constraint():
    assert check_regularizer(mtl.get_regularizer("sparse_trace", radius=1.0)) == []
