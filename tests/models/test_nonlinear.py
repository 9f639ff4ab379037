import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

import mtltoolbox as mtl
from mtltoolbox.data.tasks import Labels, TaskData
from mtltoolbox.models.kernels import Conditioned, Kernel, Points
from mtltoolbox.models.network import Network


@pytest.fixture(scope="module")
def waves():
    data = mtl.datasets.make_nonlinear()
    return data, data.fresh(200)


@pytest.mark.parametrize("name", ["gp", "shared_layers"])
def test_beats_the_best_possible_linear_model(waves, name):
    data, fresh = waves
    # Least squares on the test rows themselves bounds every linear method.
    bound = mtl.MultiTaskRegressor("independent", alpha=1e-9, task=data.task).fit(fresh.X, fresh.y)
    model = mtl.get_model(name, task=data.task).fit(data.X, data.y)
    assert 1 - model.score(fresh.X, fresh.y) < 0.6 * (1 - bound.score(fresh.X, fresh.y))


def test_gp_intervals_cover(waves):
    data, fresh = waves
    model = mtl.get_model("gp", task=data.task).fit(data.X, data.y)
    mean, std = model.predict(fresh.X, return_std=True)
    assert np.mean(np.abs(fresh.y - mean) < 1.645 * std) == pytest.approx(0.9, abs=0.03)
    assert model.structure_.noise == pytest.approx(0.3, rel=0.2)


def test_gp_does_not_take_copies_of_rows_for_a_lack_of_noise(waves):
    data, fresh = waves
    plain, doubled = (mtl.get_model("gp", task=data.task).fit(data.X, data.y, np.full(len(data.y), w)) for w in (1, 2))
    assert doubled.score(fresh.X, fresh.y) == pytest.approx(plain.score(fresh.X, fresh.y), abs=0.005)


def test_gp_likelihood_and_gradient_match_the_dense_formula():
    rng = np.random.default_rng(0)
    X, y, task = rng.normal(size=(16, 2)), rng.normal(size=16), np.repeat([0, 1, 2, 3], [5, 3, 5, 3])
    X[1] = X[0]
    points, centres = Points.of(X, y, np.ones(16), task), X[4:10]

    def dense_deviance(logs):
        k = Kernel.of(np.exp(logs))

        def rbf(A, B, rates):
            return np.exp(-((A[:, None] - B) ** 2) @ rates / 2)

        cross = rbf(X, centres, k.shared_rates)
        shared = 1 + k.shared_linear * X @ X.T + k.shared_curved * cross @ np.linalg.solve(k.overlaps(centres), cross.T)
        own = k.own_level + X * k.own_slopes @ X.T + k.own_curved * rbf(X, X, k.own_rates)
        return -2 * multivariate_normal.logpdf(y, cov=shared + own * (task[:, None] == task) + k.noise * np.eye(16))

    logs = rng.normal(scale=0.5, size=11)
    fit = Conditioned(Kernel.of(np.exp(logs)), points, centres)
    assert fit.deviance + 16 * np.log(2 * np.pi) + np.log(2) == pytest.approx(dense_deviance(logs))
    np.testing.assert_allclose(fit.gradient(), approx_fprime(logs, dense_deviance, 1e-7), atol=1e-4)


def test_gp_refuses_large_tasks():
    with pytest.raises(mtl.NotApplicable, match="pairs of rows"):
        mtl.get_model("gp").fit(np.zeros((4000, 1)), np.ones((4000, 2)))


@pytest.mark.parametrize("is_wide", [False, True])
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
def test_network_gradient(loss, is_wide):
    rng, loss = np.random.default_rng(0), mtl.get_loss(loss)
    y = rng.choice([-1.0 if loss.for_classes else 0.0, 1.0], (9, 3) if is_wide else 9)
    task = None if is_wide else np.arange(9) % 3
    data = TaskData(rng.normal(size=(9, 2)), y, task, np.ones(9), Labels(range(3), ("a", "b")))
    network = Network([2, 4, 3], 3, rng)
    point = rng.normal(scale=0.3, size=len(network.parameters))

    def total(parameters):
        network.parameters[:] = parameters
        return y.size * network.mean_loss(loss, data)

    expected = approx_fprime(point, total, 1e-7)
    np.testing.assert_allclose(network.gradient(loss, data), expected, atol=1e-4)


def test_shared_layers_classifies_curved_boundaries(waves):
    data, fresh = waves
    curved = mtl.get_model("shared_layers", loss="logistic", task=data.task).fit(data.X, data.y > 0)
    linear = mtl.get_model("gaussian_prior", loss="logistic", task=data.task).fit(data.X, data.y > 0)
    assert curved.score(fresh.X, fresh.y > 0) > linear.score(fresh.X, fresh.y > 0) + 0.05
