"""One method on every split."""

from dataclasses import dataclass
from typing import Any

from mtltoolbox.comparison.intervals import defined_mean
from mtltoolbox.comparison.trial import Trial
from mtltoolbox.data.arrays import Array


@dataclass(frozen=True)
class MethodResult:
    #: Unfitted; None if the method could not be built.
    estimator: Any
    #: One for each split.
    trials: list[Trial]
    #: Splits × tasks; NaN where the metric is undefined or the fit failed.
    scores: Array

    @property
    def problem(self) -> Trial | None:
        """The first trial that did not finish."""
        return next((trial for trial in self.trials if trial.status != "ok"), None)

    @property
    def by_split(self) -> Array:
        return defined_mean(self.scores, axis=1)

    @property
    def by_task(self) -> Array:
        return defined_mean(self.scores, axis=0)

    def notes(self, label: str) -> list[str]:
        n_splits = len(self.trials)
        if problem := self.problem:
            count = sum(trial.status != "ok" for trial in self.trials)
            outcome = "failed" if problem.status == "failed" else "does not apply"
            return [f"{label} {outcome}{f' in {count} of {n_splits} splits' * (count < n_splits)}: {problem.reason}"]
        notes = []
        if stalled := sum(not trial.converged for trial in self.trials):
            notes.append(f"{label} did not converge in {stalled} of {n_splits} splits.")
        if warned := [message for trial in self.trials for message in trial.warnings]:
            first_line = warned[0].strip().partition("\n")[0]
            notes.append(f"{label} warned: {first_line}")
        return notes
