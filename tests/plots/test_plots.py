import io
import xml.etree.ElementTree as ET
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.spatial.distance import cosine
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import mtltoolbox as mtl
from mtltoolbox import plots
from mtltoolbox.plots.canvas import svg

TASKS = ["$x^$", "<script>", "_north", "a\x1bb", "plain", "東京"]
FEATURES = ["cost in $ or $_", "_hidden", "age"]
RANDOM = np.random.default_rng(0)
CODES = np.repeat(np.arange(6), 30)
X = pd.DataFrame(RANDOM.normal(size=(180, 3)), columns=FEATURES)
TRUTH = np.array([[2, 2, 1], [2, 2, -1], [2, 2, 1], [-2, -2, -1], [-2, -2, 1], [0, 0, -1]])
Y = (X.to_numpy() * TRUTH[CODES]).sum(axis=1) + 0.3 * RANDOM.normal(size=180)
X["site"] = pd.Categorical.from_codes(CODES, TASKS)


def regressor(method="mean", **options):
    return mtl.MultiTaskRegressor(method, **{"task": "site", "alpha": 0.05, "intercept_pooling": 0, **options})


@cache
def oscar():
    return regressor(mtl.get_regularizer("oscar_mtl", n_facets=2, lambda2=0.5), alpha=[0.01, 0.05, 0.2]).fit(X, Y)


@cache
def compared():
    return mtl.compare(["mean"], X, Y, task="site", n_splits=3, alpha=0.05, intercept_pooling=0)


def draw(plot, *subjects, **options):
    ax = Figure(figsize=(8, 5), layout="constrained").subplots()
    assert plot(*subjects, ax=ax, **options) is ax
    assert tuple(ax.figure.get_size_inches()) == (8, 5)
    return ax


def cells(ax):
    return ax.images[0].get_array().filled(np.nan)


def names(side):
    return [label.get_text() for label in side.get_ticklabels()]


def words(plot, subject, **options):
    page = ET.parse(io.BytesIO(svg(lambda ax: plot(subject, ax=ax, **options))))
    return {"".join(each.itertext()).strip() for each in page.iter("{http://www.w3.org/2000/svg}text")}


def test_names_stay_text():
    tasks, path = {*TASKS[:3], "東京", r"a\x1bb"}, regressor().path(X, Y, [1, 0.1])
    assert tasks | set(FEATURES) <= words(plots.coefficients, oscar())
    assert set(FEATURES) <= words(plots.facets, oscar()) & words(plots.path, path)
    assert tasks <= words(plots.path, path, feature="age") & words(plots.gains, compared())
    assert tasks <= words(plots.task_groups, oscar()) & words(plots.relatedness, oscar())


def test_coefficients_do_not_depend_on_units():
    model, rescaled = regressor().fit(X, Y), regressor().fit(X.assign(age=X["age"] * 1e6), Y * 1e3)
    expected = (model.coef_ * X[FEATURES].std(ddof=0).to_numpy() / Y.std()).T
    assert_allclose(cells(draw(plots.coefficients, rescaled)), expected, rtol=1e-6)
    assert_allclose(cells(draw(plots.coefficients, rescaled, standardize=False)), rescaled.coef_.T)
    assert_allclose(cells(draw(plots.coefficients, pd.DataFrame(TRUTH))), TRUTH.T)
    assert_allclose(cells(draw(plots.coefficients, make_pipeline(regressor()).fit(X, Y))), expected)


def test_an_unmeasured_feature_is_no_finding():
    holed = X.assign(age=X["age"].mask(CODES == 2))
    model = regressor(columns=mtl.Columns(impute=True)).fit(holed, Y)
    ax = draw(plots.coefficients, model)
    assert np.argwhere(np.isnan(cells(ax))).tolist() == [[2, 2]]
    assert ax.get_legend().get_texts()[0].get_text() == "never measured"
    assert len(draw(plots.path, model.path(holed, Y, [1, 0.1]), feature="age").lines) == 5
    scaled = model.coef_ * model.feature_scale_
    similarity = cells(draw(plots.relatedness, model, sort=False))
    assert_allclose(similarity[0, [1, 2]], [1 - cosine(scaled[0], scaled[1]), 1 - cosine(scaled[0, :2], scaled[2, :2])])


def test_facets_times_loadings_are_the_coefficients():
    basis = draw(plots.facets, oscar())
    coefficients = draw(plots.coefficients, oscar())
    order = [names(coefficients.yaxis).index(name) for name in names(basis.yaxis)]
    loadings = cells(draw(plots.task_groups, oscar()))
    assert_allclose(cells(basis) @ loadings, cells(coefficients)[order], atol=1e-10)
    assert np.sign(loadings[0, :5]).tolist() == [1, 1, 1, -1, -1]
    assert_allclose(cells(draw(plots.task_groups, oscar(), sort=True)), -np.sort(-loadings))


def test_relatedness_is_the_learnt_correlation_if_there_is_one():
    model = regressor("mtrl").fit(X, Y)
    covariance = model.structure_["task_covariance"].to_numpy()
    spread = np.sqrt(covariance.diagonal())
    assert_allclose(cells(draw(plots.relatedness, model, sort=False)), covariance / np.outer(spread, spread))


def test_curves_show_the_fit():
    model = oscar()
    assert_allclose(draw(plots.convergence, model).lines[0].get_ydata(), model.solution_.history)
    star = next(line for line in draw(plots.tuning, model).lines if line.get_label() == "chosen")
    assert_allclose(star.get_xydata(), [[model.alpha_, model.cv_results_["loss"].min()]])
    path = regressor("l21", standardize=False).path(X, Y, [0.1, 10, 1])
    age = next(line for line in draw(plots.path, path, task="plain").lines if line.get_label() == " age")
    assert_allclose(age.get_xydata(), np.column_stack([[0.1, 1, 10], path.coefs[[0, 2, 1], 4, 2]]))


def test_scores_are_those_of_the_comparison():
    result = compared()
    ax = draw(plots.comparison, result)
    ends = {round(a[1]): (a[0], b[0]) for lines in ax.collections for a, b in lines.get_segments()}
    assert names(ax.yaxis) == result.ranking
    assert_allclose([ends[row] for row in range(3)], result.summary()[["difference_low", "difference_high"]])
    by_task = result.scores_by_task()
    heights = [bar.get_height() for bar in draw(plots.gains, result, "pooled_slopes").patches]
    assert_allclose(heights, sorted(by_task["independent"] - by_task["pooled_slopes"], reverse=True))


def test_one_split_has_no_interval():
    result = mtl.compare([], X, Y, task="site", n_splits=1, alpha=0.05)
    assert not {word for word in words(plots.comparison, result) if "interval" in word}


@pytest.mark.parametrize(
    ("plot", "model", "reason"),
    [
        (plots.facets, regressor(), "no facets"),
        (plots.task_groups, regressor(mtl.get_regularizer("go_mtl", rank=2), alpha=1e4), "is zero"),
        (plots.tuning, regressor(mtl.get_regularizer("mean", ridge=0.1)), "Nothing was tuned"),
        (plots.convergence, regressor(), "single iteration"),
        (plots.relatedness, regressor("pooled"), "same coefficients"),
        (plots.relatedness, regressor("l21", alpha=1e4), "is zero"),
    ],
)
def test_a_plot_that_does_not_apply_says_why(plot, model, reason):
    with pytest.raises(NotFittedError):
        plot(model)
    with pytest.raises(mtl.NotApplicable, match=reason):
        plot(model.fit(X, Y))


@pytest.mark.parametrize("name", mtl.registry.names("model"))
def test_every_model_is_drawn_in_standard_units_or_says_why_not(name):
    try:
        model = mtl.get_model(name, task="site").fit(X[::3], Y[::3])
    except mtl.NotApplicable as error:
        pytest.skip(str(error))
    if hasattr(model, "coef_"):
        assert {"standardised coefficient", *FEATURES} <= words(plots.coefficients, model)
    else:
        with pytest.raises(mtl.NotApplicable, match="not linear"):
            plots.coefficients(model)


def test_a_linear_blend_is_drawn_in_standard_units():
    model = mtl.get_model("blend", members=["mean", "pooled"], task="site").fit(X, Y)
    expected = model.coef_ * X[FEATURES].std(ddof=0).to_numpy() / Y.std()
    assert_allclose(cells(draw(plots.coefficients, model)), expected.T)


def test_each_class_is_plotted_by_itself():
    labels = np.digitize(Y, [-1, 1])
    model = mtl.MultiTaskClassifier("independent", task="site", alpha=0.1, intercept_pooling=0).fit(X, labels)
    with pytest.raises(mtl.NotApplicable, match="estimators_"):
        plots.coefficients(model)
    assert_allclose(cells(draw(plots.coefficients, model.estimators_[1], standardize=False)), model.coef_[1].T)


def test_many_tasks_are_thinned_and_their_names_do_not_overlap():
    shared = RANDOM.normal(size=(12, 4))
    model = regressor("independent", task=None).fit(shared, RANDOM.normal(size=(12, 10_000)))
    for plot in (plots.coefficients, plots.relatedness):
        ax = draw(plot, model)
        ax.figure.draw_without_rendering()
        boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
        assert "400 of 10,000 tasks" in ax.get_xlabel()
        assert len(boxes) > 10
        assert not any(left.overlaps(right) for left, right in pairwise(boxes))


def test_of_many_features_the_strongest_are_shown():
    coef = sparse.random(3, 37_000, 0.01, random_state=0).toarray()
    ax = draw(plots.coefficients, pd.DataFrame(coef), max_features=5)
    assert names(ax.yaxis) == [str(at) for at in np.flatnonzero(stats.rankdata(-(coef**2).sum(axis=0)) <= 5)]
    assert "37,000" in ax.get_ylabel()
