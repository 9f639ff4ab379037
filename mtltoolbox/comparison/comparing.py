"""`compare`: every method on the same splits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track
from sklearn.base import clone

from mtltoolbox.comparison.method_result import MethodResult
from mtltoolbox.comparison.methods import implied_kind, label_methods, prepare
from mtltoolbox.comparison.result import Comparison
from mtltoolbox.comparison.running import Plan
from mtltoolbox.comparison.study import Study, infer_kind
from mtltoolbox.comparison.trial import Trial, failure
from mtltoolbox.data.inputs import Columns
from mtltoolbox.errors import NotApplicable
from mtltoolbox.estimators.settings import read_seed
from mtltoolbox.tuning.metrics import Metric, get_metric


def compare(
    methods: Any,
    X: Any,
    y: Any,
    *,
    task: Any = None,
    n_splits: int = 10,
    test_size: float = 0.3,
    splits: Any = None,
    hold_out: str = "rows",
    groups: Any = None,
    sample_weight: Any = None,
    metric: Any = None,
    kind: str | None = None,
    columns: Columns | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    progress: bool | None = None,
    checkpoint: str | Path | None = None,
    **settings: Any,
) -> Comparison:
    """Score methods on the same splits. Encoding, imputation and tuning see a split's training rows only.

    methods: a list, or a dict by label, of names ("l21", "l1q:q=3"), regularizer objects and scikit-learn
        estimators; "all"; or None for a default set. `independent` and `pooled_slopes` are always added.
    X, y, task, columns, sample_weight, groups: as for the estimators. Empty cells are imputed.
    n_splits, test_size: random splits, stratified by task and class, with groups kept whole.
    splits: instead, (train, test) row positions, a scikit-learn splitter, or a number of folds.
    hold_out: "rows", or "tasks" to score tasks that the fit never saw.
    metric: a name or a function(y_true, y_predicted), taken for each task and averaged.
    kind: "regression" or "classification"; by default it follows from the loss, the estimators or y.
    progress: a bar on standard error; by default, if that is a terminal.
    checkpoint: a folder that keeps finished fits, so that the same call resumes.
    settings: estimator parameters, such as `loss` or `cv`, for every method that is not an estimator already.
    """
    given = {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups}
    labelled = label_methods(methods)
    kind = kind or implied_kind(labelled, settings) or infer_kind(X, y, columns)
    study = Study.of(given, task, columns or Columns(), kind)
    scorer = get_metric(metric, classes=study.classify, wide=study.data.task is None)
    seed = read_seed(random_state)
    estimators, refusals = _prepare_all(labelled, study, settings | {"random_state": seed}, methods)

    if hold_out not in ("rows", "tasks") or (hold_out == "tasks" and splits is not None):
        raise ValueError("hold_out must be 'rows' or, without splits=, 'tasks'.")
    draw = study.task_splits if hold_out == "tasks" else study.row_splits
    splits = draw(n_splits, test_size, seed) if splits is None else study.given_splits(splits, seed)
    if not splits:
        raise ValueError("No split leaves rows both to fit and to test: there are too few rows, groups or tasks.")

    plan = Plan(study, estimators, splits, scorer.needs)
    results = {
        label: MethodResult(
            estimator=clone(estimators[label]) if label in estimators else None,
            trials=[refusals.get(label, Trial())] * len(splits),
            scores=np.full((len(splits), study.data.n_tasks), np.nan),
        )
        for label in labelled
    }
    console = Console(stderr=True)
    shown = console.is_terminal if progress is None else progress
    finished = plan.run(n_jobs, checkpoint)
    if shown:
        finished = iter(track(finished, "Comparing", len(plan.jobs), console=console))
    for (label, number), trial, predicted in finished:
        results[label].trials[number] = trial
        if predicted is not None:
            results[label].scores[number] = scorer(study.data.take(splits[number][1]), predicted)
    _require_a_score(results, scorer)
    return Comparison(results, scorer, splits, study, given)


def _prepare_all(
    labelled: Mapping[str, Any], study: Study, settings: Mapping[str, Any], asked: Any
) -> tuple[dict[str, Any], dict[str, Trial]]:
    """The estimators, and the reasons of methods that have none. A misspelling raises at once."""
    prepare("independent", study, settings)
    tolerated = Exception if isinstance(asked, str) and asked == "all" else NotApplicable
    estimators, refusals = {}, {}
    for label, method in labelled.items():
        try:
            estimators[label] = prepare(method, study, settings)
        except tolerated as error:
            refusals[label] = failure(error)
    return estimators, refusals


def _require_a_score(results: Mapping[str, MethodResult], metric: Metric) -> None:
    finished = [result for result in results.values() if result.problem is None]
    if not finished:
        reasons = [f"{label}: {result.problem.reason}" for label, result in results.items() if result.problem]
        raise ValueError("No method could be fitted.\n" + "\n".join(reasons))
    if all(np.isnan(result.scores).all() for result in finished):
        raise ValueError(
            f"{metric.name} is undefined for the test rows of every task, as when they hold one class or one "
            "value. Choose another metric=, or a larger test_size."
        )
