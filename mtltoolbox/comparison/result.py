"""What a comparison found."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mtltoolbox.comparison import html
from mtltoolbox.comparison.exports import Exports
from mtltoolbox.comparison.intervals import CONFIDENCE, corrected_error, corrected_interval, defined_mean
from mtltoolbox.comparison.method_result import MethodResult
from mtltoolbox.comparison.methods import BASELINES
from mtltoolbox.comparison.study import Study
from mtltoolbox.comparison.table import Table
from mtltoolbox.comparison.trial import fit
from mtltoolbox.data.arrays import Array
from mtltoolbox.plain import plain_data
from mtltoolbox.tuning.folds import Split
from mtltoolbox.tuning.metrics import Metric

#: Scores that agree this closely, relatively, are a tie.
TIE = 1e-9


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Exports):
    """The result of `compare`. It prints as a table that ranks the methods that finished every split."""

    results: dict[str, MethodResult]
    metric: Metric
    #: The (train, test) row positions that were used.
    splits: list[Split]
    study: Study
    #: The caller's data, as arguments of `fit`.
    given: dict[str, Any]

    @cached_property
    def ranking(self) -> list[str]:
        """The methods that finished, the best first."""
        merit = {
            label: self._sign * float(defined_mean(result.by_split))
            for label, result in self.results.items()
            if result.problem is None
        }
        return sorted(merit, key=lambda label: (np.isnan(merit[label]), -merit[label], label not in BASELINES))

    @property
    def best_method(self) -> str:
        return self.ranking[0]

    @cached_property
    def best_estimator(self) -> Any:
        """The winner, tuned and fitted on all rows when first asked for. It predicts from raw rows."""
        return self.refit(self.best_method)

    def refit(self, method: str) -> Any:
        """A method that finished, tuned and fitted on all rows."""
        if method not in self.ranking:
            raise ValueError(f"{method!r} is not among the methods that finished: {', '.join(self.ranking)}.")
        return fit(clone(self.results[method].estimator), self.given)

    @property
    def kind(self) -> str:
        return "classification" if self.study.classify else "regression"

    @property
    def failures(self) -> dict[str, str]:
        """The reason of each method that failed or did not apply."""
        return {label: result.problem.reason for label, result in self.results.items() if result.problem}

    def summary(self) -> pd.DataFrame:
        """A row for each method, the best first.

        score: the mean over splits of the mean over tasks, with its `std_error`.
        difference, difference_low, difference_high: the paired difference from the best; its 95% interval.
        worse_than_independent: the share of tasks whose mean score is worse than under `independent`.
        fit_time: mean seconds a split, with tuning. converged: whether every fit did.
        status, reason: "ok", or "failed" or "not applicable" and why.
        """
        rows = {label: self._summary_row(label) for label in self._labels}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def scores_by_split(self) -> pd.DataFrame:
        """Splits × methods: the mean over tasks."""
        scores = {label: self.results[label].by_split for label in self._labels}
        return pd.DataFrame(scores).rename_axis(index="split", columns="method")

    def scores_by_task(self) -> pd.DataFrame:
        """Tasks × methods: the mean over the splits where the metric is defined."""
        scores = {label: self.results[label].by_task for label in self._labels}
        return pd.DataFrame(scores, self.study.data.labels.tasks).rename_axis(index="task", columns="method")

    def parameters(self) -> pd.DataFrame:
        """What tuning chose, indexed by method and split."""
        index = pd.MultiIndex.from_product([self.ranking, range(len(self.splits))], names=["method", "split"])
        return pd.DataFrame([self.results[label].trials[split].parameters for label, split in index], index)

    def difference(self, method: str, other: str) -> tuple[float, float, float]:
        """The mean of `method` minus `other` over the splits, and the ends of its 95% interval."""
        paired = self.results[method].by_split - self.results[other].by_split
        return corrected_interval(paired, self._test_to_train)

    def beats(self, method: str, other: str) -> bool:
        """Whether the whole interval of their difference favours `method`."""
        _, low, high = self.difference(method, other)
        tie = TIE * abs(defined_mean(self.results[other].by_split))
        return bool(self._sign * low > tie and self._sign * high > tie)

    def gains(self, method: str, other: str = "independent") -> pd.Series:
        """By how much each task's mean score is better under `method` than under `other`."""
        base = self.results[other].by_task
        gain = self._sign * (self.results[method].by_task - base)
        return pd.Series(np.where(np.abs(gain) <= TIE * np.abs(base), 0.0, gain), self.study.data.labels.tasks)

    @property
    def verdict(self) -> str:
        """Whether the winner can be told from the baselines."""
        best = self.best_method
        opening = f"{best}, a baseline, scores best." if best in BASELINES else f"{best} scores best."
        if np.count_nonzero(~np.isnan(self.results[best].by_split)) < 2:
            return f"{opening} One split cannot tell it from the others."
        rivals = [label for label in BASELINES if label != best and label in self.ranking]
        beaten = [label for label in rivals if self.beats(best, label)]
        level = [label for label in rivals if label not in beaten]
        clearly = f" It beats {' and '.join(beaten)} ({CONFIDENCE:.0%} interval)." if beaten else ""
        return opening + clearly + (f" It cannot be told from {' or '.join(level)}." if level else "")

    @property
    def notes(self) -> list[str]:
        """What was imputed, left out, unconverged, warned of or not run."""
        notes = self.study.notes()
        undefined, tested = self._undefined_scores()
        if undefined:
            notes.append(
                f"{self.metric.name} was undefined, and left out, for {undefined} of {tested} (task, split) pairs."
            )
        if untested := int((~self._tested.any(axis=0)).sum()):
            notes.append(f"{untested} of {self.study.data.n_tasks} tasks had no test rows in any split.")
        for label in self._labels:
            notes.extend(self.results[label].notes(label))
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Everything but the data, as strict JSON holds it; an undefined figure is None."""
        methods = [
            {
                "method": label,
                **self._summary_row(label),
                "by_split": self.results[label].by_split,
                "by_task": self.results[label].by_task,
                "trials": [asdict(trial) for trial in self.results[label].trials],
            }
            for label in self._labels
        ]
        return plain_data(
            {
                "kind": self.kind,
                "metric": self.metric.name,
                "higher_is_better": self.metric.higher_is_better,
                "n_rows": self.study.data.n_rows,
                "n_splits": len(self.splits),
                "tasks": self.study.data.labels.tasks.tolist(),
                "columns": self.study.schema.roles(),
                "best_method": self.best_method,
                "verdict": self.verdict,
                "notes": self.notes,
                "methods": methods,
            }
        )

    def _table(self) -> Table:
        direction = "higher" if self.metric.higher_is_better else "lower"
        title = (
            f"{self.kind.capitalize()}, {self.study.data.n_tasks} tasks, {len(self.splits)} splits. "
            f"Mean {self.metric.name} over tasks; {direction} is better."
        )
        return Table(title, self.metric.name, self.summary(), self.verdict, self.notes)

    def _report(self) -> str:
        from mtltoolbox.comparison.pictures import sections  # matplotlib is slow to load

        return html.page(self._table(), sections(self))

    @property
    def _labels(self) -> list[str]:
        return [*self.ranking, *self.failures]

    @property
    def _sign(self) -> int:
        return 1 if self.metric.higher_is_better else -1

    @cached_property
    def _test_to_train(self) -> float:
        return float(np.mean([len(test) / len(train) for train, test in self.splits]))

    @cached_property
    def _tested(self) -> Array:
        """Splits × tasks: whether the task had test rows."""
        data = self.study.data
        if data.task is None:
            return np.array([~np.isnan(data.y[test]).all(axis=0) for _, test in self.splits])
        return np.array([np.bincount(data.task[test], minlength=data.n_tasks) > 0 for _, test in self.splits])

    def _undefined_scores(self) -> tuple[int, int]:
        undefined = np.any([np.isnan(self.results[label].scores) for label in self.ranking], axis=0)
        return int((undefined & self._tested).sum()), int(self._tested.sum())

    def _summary_row(self, label: str) -> dict[str, Any]:
        result = self.results[label]
        difference, low, high = self.difference(label, self.best_method)
        figures = {
            "score": float(defined_mean(result.by_split)),
            "std_error": corrected_error(result.by_split, self._test_to_train),
            "difference": difference,
            "difference_low": low,
            "difference_high": high,
            "worse_than_independent": self._share_worse(label),
            "fit_time": float(np.mean([trial.fit_time for trial in result.trials])),
        }
        if problem := result.problem:
            return dict.fromkeys(figures, np.nan) | {
                "converged": False,
                "status": problem.status,
                "reason": problem.reason,
            }
        converged = all(trial.converged for trial in result.trials)
        return figures | {"converged": converged, "status": "ok", "reason": ""}

    def _share_worse(self, label: str) -> float:
        if "independent" not in self.ranking:
            return np.nan
        return float((self.gains(label).dropna() < 0).mean())
