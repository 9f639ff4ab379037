"""The blend beside a GPBoost mixed model, gradient boosting and the published OSCAR-MTL figures.

    pip install gpboost
    python benchmarks/blend.py [--splits 40] [--seed 0] [--jobs 2] [school computer parkinsons landmine]

Every method sees the same splits. A score is the mean over tasks of RMSE or AUC. Intervals are 95%, corrected for the
overlap of splits (Nadeau & Bengio 2003). The paper's figure comes from other splits, so it is not paired.
"""

import argparse
from typing import Any

import gpboost
import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV

import mtltoolbox as mtl
from mtltoolbox.comparison.intervals import corrected_interval
from mtltoolbox.data.arrays import Array
from mtltoolbox.data.tasks import TaskData
from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.estimators.classifier import TaskClassifier
from mtltoolbox.estimators.regressor import TaskRegressor
from mtltoolbox.tuning.folds import make_folds

#: The share of rows that is tested, and OSCAR-MTL's score in Gupta, Rana, Phung & Venkatesh 2015.
PROTOCOL = {"school": (0.3, 9.73), "computer": (0.3, 1.71), "parkinsons": (0.8, 1.14), "landmine": (0.3, 0.779)}
RIVALS = ("GPBoost", "boosting")


class Rival(TaskEstimator):
    def __init__(self, task: Any = None, columns: Any = None, unknown_task: str = "error") -> None:
        self.task = task
        self.columns = columns
        self.unknown_task = unknown_task


class MixedModel(Rival):
    """Fixed effects, and an independent random intercept and slopes, on standardized features."""

    likelihood = "gaussian"

    def _fit(self, data: TaskData) -> None:
        self.centre_, self.scale_ = data.X.mean(axis=0), np.maximum(data.X.std(axis=0), 1e-12)
        Z = (data.X - self.centre_) / self.scale_
        # GPBoost needs fixed effects of full rank, which School's dummies are not.
        _, values, directions = np.linalg.svd(Z, full_matrices=False)
        self.basis_ = directions[values > 1e-8 * values[0]].T
        self.model_ = gpboost.GPModel(
            group_data=data.task,
            group_rand_coef_data=Z,
            ind_effect_group_rand_coef=[1] * data.n_features,
            likelihood=self.likelihood,
            matrix_inversion_method="cholesky",
            num_parallel_threads=1,
        )
        self.model_.fit(data.y if self.likelihood == "gaussian" else (data.y > 0) * 1.0, X=self._fixed(Z))

    def _decision(self, X: Array, task: Array | None) -> Array:
        Z = (X - self.centre_) / self.scale_
        rows = {"group_data_pred": task, "group_rand_coef_data_pred": Z, "X_pred": self._fixed(Z)}
        return self.model_.predict(**rows, predict_response=False)["mu"]

    def _fixed(self, Z: Array) -> Array:
        return np.column_stack([np.ones(len(Z)), Z @ self.basis_])


class MixedRegressor(MixedModel, TaskRegressor):
    pass


class MixedClassifier(MixedModel, TaskClassifier):
    likelihood = "bernoulli_logit"


class Boosting(Rival):
    """Histogram gradient boosting with the task as a category. The trees' size and number are tuned."""

    def _fit(self, data: TaskData) -> None:
        classify = is_classifier(self)
        trees = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
        self.search_ = GridSearchCV(
            trees(categorical_features=[0], early_stopping=False, min_samples_leaf=10, random_state=0),
            {"max_leaf_nodes": [4, 16], "max_iter": [50, 150, 500]},
            scoring="neg_log_loss" if classify else "neg_mean_squared_error",
            cv=make_folds(data, 3, classes=classify, random_state=0),
        ).fit(np.column_stack([data.task, data.X]), data.y)

    def _decision(self, X: Array, task: Array | None) -> Array:
        output = self.search_.decision_function if is_classifier(self) else self.search_.predict
        return output(np.column_stack([task, X]))


class BoostingRegressor(Boosting, TaskRegressor):
    pass


class BoostingClassifier(Boosting, TaskClassifier):
    pass


def table_row(name: str, options: argparse.Namespace) -> list[str]:
    data, (test_size, published) = mtl.get_dataset(name), PROTOCOL[name]
    classify = data.kind == "classification"
    rivals = (MixedClassifier(), BoostingClassifier()) if classify else (MixedRegressor(), BoostingRegressor())
    result = mtl.compare(
        {"blend": "blend", **dict(zip(RIVALS, rivals, strict=True))},
        data.X,
        data.y,
        task=data.task,
        kind=data.kind,
        n_splits=options.splits,
        test_size=test_size,
        random_state=options.seed,
        n_jobs=options.jobs,
    )
    if result.failures:
        raise SystemExit(f"{name}: {result.failures}")
    scores = {label: result.results[label].by_split for label in ("blend", *RIVALS)}
    sign, overlap = 1 if classify else -1, test_size / (1 - test_size)
    best = max(RIVALS, key=lambda rival: sign * scores[rival].mean())
    seconds = np.median([trial.fit_time for trial in result.results["blend"].trials])
    return [
        f"{name} ({'AUC' if classify else 'RMSE'})",
        shown(scores["blend"], overlap),
        *(f"{scores[rival].mean():.3f}" for rival in RIVALS),
        f"{published:g}",
        f"{shown(sign * (scores['blend'] - scores[best]), overlap)} on {best}",
        shown(sign * (scores["blend"] - published), overlap),
        f"{seconds:.1f}",
    ]


def shown(values: Array, test_to_train: float) -> str:
    return "{:.3f} [{:.3f}, {:.3f}]".format(*corrected_interval(values, test_to_train))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", nargs="*", default=list(PROTOCOL))
    parser.add_argument("--splits", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    header = ["data", "blend", *RIVALS, "OSCAR-MTL, paper", "gain on the better rival", "gain on the paper", "fit (s)"]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for name in options.datasets:
        print("| " + " | ".join(table_row(name, options)) + " |", flush=True)


if __name__ == "__main__":
    main()
