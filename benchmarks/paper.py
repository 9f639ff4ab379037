"""Rerun the OSCAR-MTL paper's experiments: python benchmarks/paper.py [--checkpoint FOLDER] [part ...]

Gupta, Rana, Phung & Venkatesh 2015, Tables 1 and 2 without the private Cancer data; the comparison of ridge, lasso
and trace norm on School; the recovery of the planted structure; and how much a fit varies with its seed.
"""

import argparse
import time
import warnings

import numpy as np
from sklearn.base import clone, is_classifier
from timing import hardware, print_table

import mtltoolbox as mtl
from mtltoolbox import datasets
from mtltoolbox.estimators.classifier import TaskClassifier
from mtltoolbox.estimators.linear import LinearPredictor
from mtltoolbox.estimators.regressor import TaskRegressor

DATASETS = ("synthetic-i", "synthetic-ii", "landmine", "computer", "school", "parkinsons")
PUBLISHED = {
    "STL": ("0.827", "0.802", "0.761", "2.22", "10.07", "1.70"),
    "ATL": ("0.884", "0.823", "0.741", "2.21", "10.29", "7.36"),
    "MTFL": ("0.876", "0.856", "0.762", "2.06", "9.81", "2.85"),
    "GMTL": ("0.868", "0.847", "0.755", "2.07", "9.74", "2.93"),
    "MTRL": ("0.883", "0.858", "0.781", "2.04", "9.83", "1.37"),
    "OSCAR-MTL": ("0.945", "0.949", "0.779", "1.71", "9.73", "1.14"),
}
VARIANTS = ("variant: pooled intercepts", "variant: shared mean", "variant: average of four")
TRAINING_ROWS, FRESH_ROWS = 10, 200


class Averaged(LinearPredictor):
    """The mean of OSCAR-MTL fits from different starts and numbers of facets, each with its own alpha."""

    def __init__(self, task=None, columns=None, unknown_task="error", fit_intercept=True):
        self.task, self.columns, self.unknown_task, self.fit_intercept = task, columns, unknown_task, fit_intercept

    def _fit(self, data):
        fits = []
        for seed, n_facets in enumerate((2, 3, 4, 6)):
            regularizer = mtl.get_regularizer("oscar_mtl", n_facets=n_facets, lambda2=1 / (data.n_tasks - 1))
            kind = mtl.MultiTaskClassifier if is_classifier(self) else mtl.MultiTaskRegressor
            fits.append(kind(regularizer, loss="squared", fit_intercept=self.fit_intercept, random_state=seed))
            fits[-1]._fit(data)
        self.coef_ = np.mean([fit.coef_ for fit in fits], axis=0)
        self.intercept_ = np.mean([fit.intercept_ for fit in fits], axis=0)


class AveragedRegressor(Averaged, TaskRegressor):
    pass


class AveragedClassifier(Averaged, TaskClassifier):
    def _has_probabilities(self):
        return False


def methods(data, fit_intercept):
    """The paper's methods have free intercepts; the variants pool them."""
    is_classes = data.kind == "classification"
    settings = {"task": data.task, "fit_intercept": fit_intercept}

    def model(regularizer, **more):
        return (mtl.MultiTaskClassifier if is_classes else mtl.MultiTaskRegressor)(
            regularizer, loss="squared", **settings, **more
        )

    names = ("independent", "pooled", "mtfl", "gmtl", "mtrl", "oscar_mtl")
    chosen = {label: model(name, intercept_pooling=0) for label, name in zip(PUBLISHED, names, strict=True)}
    if fit_intercept:
        chosen[VARIANTS[0]] = model("oscar_mtl")
    chosen[VARIANTS[1]] = model(mtl.get_regularizer("oscar_mtl", shared_mean=True))
    chosen[VARIANTS[2]] = (AveragedClassifier if is_classes else AveragedRegressor)(**settings)
    return chosen


def run(name, options):
    common = {"n_jobs": -1, "loss": "squared", "checkpoint": options.checkpoint, "random_state": options.seed}
    if not name.startswith("synthetic"):
        data, share = mtl.get_dataset(name), 0.8 if name == "parkinsons" else 0.3
        common |= {"n_splits": options.splits, "test_size": share}
    else:  # each split has training and test rows of its own
        size = TRAINING_ROWS + FRESH_ROWS
        data = mtl.get_dataset(name, n_rows=options.splits * size, random_state=options.seed)
        rows = np.arange(len(data.y)).reshape(-1, options.splits, size).transpose(1, 0, 2)
        common["splits"] = [(each[:, :TRAINING_ROWS].ravel(), each[:, TRAINING_ROWS:].ravel()) for each in rows]
    return mtl.compare(methods(data, "splits" not in common), data.X, data.y, task=data.task, kind=data.kind, **common)


def cell(scores, digits=3):
    return f"{scores.mean():.{digits}f} ({scores.sem():.{digits}f})"


def tables(options):
    results = [run(name, options) for name in options.datasets]
    scores, places = (
        [result.scores_by_split() for result in results],
        [DATASETS.index(name) for name in options.datasets],
    )

    def rows():
        for label in [*PUBLISHED, *VARIANTS]:
            yield [label, *(cell(each[label]) if label in each else "" for each in scores)]
            if label in PUBLISHED:
                yield ["*published*", *(f"*{PUBLISHED[label][place]}*" for place in places)]

    print_table(["mean (standard error)", *options.datasets], rows())
    for name, result in zip(options.datasets, results, strict=True):
        for note in [*result.notes, *result.failures.items()]:
            print(f"{name}: {note}")


def slides(options):
    data, labels = datasets.load_school(), {"ridge": "independent", "lasso": "lasso", "trace norm": "trace"}
    settings = {"n_splits": options.splits, "n_jobs": -1, "checkpoint": options.checkpoint, "intercept_pooling": 0}
    scores = mtl.compare(labels, data.X, data.y, task=data.task, metric="nmse", **settings).scores_by_split()
    print_table(["School", *labels], [["MSE over the target's variance", *(cell(scores[label]) for label in labels)]])


def recovery(options):
    def count(name, n_rows):
        recovered = 0
        for seed in range(10):
            data = mtl.get_dataset(name, n_rows=n_rows, random_state=seed)
            model = mtl.MultiTaskClassifier("oscar_mtl", loss="squared", task=data.task, fit_intercept=False)
            found = model.fit(data.X, data.y).structure_
            groups = found.block_groups[found.feature_blocks]
            recovered += found.feature_blocks.nunique() == 3 and np.array_equal(groups, data.truth.coef)
        return f"{recovered} of 10"

    sizes = (10, 25, 50, 100)
    print_table(["rows a task", *map(str, sizes)], ([name, *(count(name, n) for n in sizes)] for name in DATASETS[:2]))


def seeds(options):
    def row(name):
        data = mtl.get_dataset(name)
        model = methods(data, fit_intercept=True)[VARIANTS[0]]
        tuned = clone(model).fit(data.X, data.y)
        fixed = {
            "regularizer": tuned.regularizer_,
            "alpha": tuned.alpha_,
            "intercept_pooling": tuned.intercept_pooling_,
        }
        fits = [clone(model).set_params(random_state=seed, **fixed).fit(data.X, data.y) for seed in range(10)]
        objectives = np.array([fit.solution_.objective for fit in fits])
        held_out = (
            mtl.compare(
                {str(seed): clone(model).set_params(random_state=seed) for seed in range(10)},
                *(data.X, data.y),
                task=data.task,
                kind=data.kind,
                n_splits=1,
                n_jobs=-1,
                checkpoint=options.checkpoint,
            )
            .scores_by_split()
            .iloc[0][list(map(str, range(10)))]
        )
        return [name, f"{np.ptp(objectives) / objectives.min():.2%}", f"{held_out.min():.3f} to {held_out.max():.3f}"]

    print_table(["10 seeds", "range of the objective", "test score, tuned anew"], map(row, DATASETS[2:]))


PARTS = {each.__name__: each for each in (tables, slides, recovery, seeds)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--checkpoint", help="a folder that keeps finished fits, so that an interrupted run resumes")
    parser.add_argument("--datasets", nargs="+", default=DATASETS, choices=DATASETS)
    parser.add_argument("--splits", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    arguments, began = parser.parse_args(), time.perf_counter()
    warnings.filterwarnings("ignore", "The targets differ in spread")
    for part in arguments.parts or PARTS:
        PARTS[part](arguments)
    print(f"{(time.perf_counter() - began) / 60:.0f} minutes on {hardware()}")
