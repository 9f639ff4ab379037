import numpy as np
import pandas as pd
import pytest

import mtltoolbox as mtl


def test_default_follows_the_members_that_suit_the_data():
    data = mtl.datasets.make_nonlinear(n_tasks=6)
    fresh = data.fresh()
    model = mtl.get_model("blend", task=data.task, cv=3).fit(data.X, data.y)
    weights = model.structure_.weights
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert weights[["gp", "shared_layers"]].sum() > 0.8
    assert model.score(fresh.X, fresh.y) > max(each.score(fresh.X, fresh.y) for each in model.members_.values()) - 0.02
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_linear_members_give_one_coef(loss):
    data = mtl.datasets.make_shared_support(n_tasks=6, n_features=6)
    y = data.y > 0 if loss == "logistic" else data.y
    members = ["gaussian_prior", mtl.get_regularizer("l21")]
    model = mtl.get_model("blend", members=members, loss=loss, task=data.task).fit(data.X, y)
    task = pd.Index(model.tasks_).get_indexer(data.X[data.task])
    linear = (data.X.drop(columns=data.task) * model.coef_[task]).sum(axis=1) + model.intercept_[task]
    np.testing.assert_allclose(getattr(model, "decision_function", model.predict)(data.X), linear)


def test_groups_keep_a_memoriser_from_winning():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(60), 4)
    X = pd.DataFrame(rng.normal(size=(60, 25))[subject]).assign(site=subject % 2).rename(columns=str)
    y = rng.normal(size=60)[subject]
    members = {
        "memoriser": mtl.MultiTaskRegressor("independent", alpha=1e-4),
        "cautious": mtl.MultiTaskRegressor("pooled", alpha=1e3),
    }
    model = mtl.get_model("blend", members=members, task="site")
    assert model.fit(X, y).structure_.weights["memoriser"] > 0.7
    assert model.fit(X, y, groups=subject).structure_.weights["memoriser"] < 0.2


@pytest.mark.parametrize(
    ("members", "message"), [(["l12"], "Did you mean"), ([], "at least one"), (["imsf"], "needs sources=")]
)
def test_bad_members(members, message):
    with pytest.raises(ValueError, match=message):
        mtl.get_model("blend", members=members).fit(np.eye(6), np.eye(6, 2))
