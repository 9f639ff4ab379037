"""From a saved model and rows of a file to a table of predictions."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mtltoolbox.cli.messages import say
from mtltoolbox.data.arrays import Array
from mtltoolbox.data.files import ReadOptions, TaskArrays
from mtltoolbox.data.files.names import ColumnNames
from mtltoolbox.data.inputs import Schema
from mtltoolbox.data.inputs.cells import UNSEEN, Cells, whole
from mtltoolbox.data.inputs.schema import read_task_column
from mtltoolbox.data.inputs.table import Table
from mtltoolbox.persistence import ModelFile
from mtltoolbox.text import imputation_note, listed


class Predictor:
    """`predict` takes a whole table, or one chunk after another."""

    def __init__(self, saved: ModelFile, files: list[Path], given: ReadOptions, as_task: str | None) -> None:
        if not isinstance(getattr(saved.model, "schema_", None), Schema):
            raise ValueError(f"A {type(saved.model).__name__} does not record its columns. Predict in Python.")
        self.model, self.reading, self.given, self.as_task = saved.model, saved.reading, given, as_task
        self.schema: Schema = saved.model.schema_
        self.has_tasks = self.schema.layout not in ("wide", "single")
        if not self.has_tasks and (given.task or as_task):
            raise ValueError("This model predicts every task for each row, so it takes no task label.")
        #: The file's column of task labels.
        self.task = given.task or self.schema.task_column or "task"
        #: The column of exposures, if the model has one.
        self.exposure = [name] if isinstance(name := getattr(saved.model, "exposure", None), str) else []
        #: A column to keep is copied as it is written, unless the model reads it too.
        own = ColumnNames([self.task, *self.exposure, *self.schema.features.columns])
        self.kept = [own.match(name) if name in own else name for name in given.labels]
        #: Per-task arrays have no names, in Python or in a .mat file, so there the order of columns counts.
        self.is_by_position = (
            not self.schema.named
            and self.schema.layout in ("list", "dict")
            and all(file.suffix.lower() == ".mat" for file in files)
        )
        self.n_rows = 0
        self.imputed: Counter[str] = Counter()
        self.unknown: Counter[str] = Counter()
        #: Whether each file's name is its task.
        self.is_named_by_file = (
            self.has_tasks and not (given.task or as_task) and bool(saved.reading.get("file_per_task"))
        )
        names = pd.Series([file.stem for file in files])
        if self.is_named_by_file and self.model.unknown_task != "population" and len(odd := self._unknown(names)):
            raise ValueError(
                f"The model was fitted on a file for each task, and has no task named as the file {odd.iloc[0]!r}. "
                f"Its tasks are {listed(self.schema.tasks)}. Give the column of labels with --task, one label with "
                "--as-task, or --unknown-task population for a new task."
            )

    def read_options(self) -> ReadOptions:
        """Every column gets the role that it had in the fit, whatever the new rows look like."""
        if self.is_by_position:
            return replace(self.given, located=True)
        features = self.schema.features
        pairs = list(zip(features.columns, features.is_category, strict=True))
        codes = [f"{each.column or ''}={each.code}" for each in features.missing]
        reads_task = self.has_tasks and self.as_task is None
        return replace(
            self.given,
            task=self.task if reads_task else None,
            file_per_task=self.is_named_by_file,
            labels=[name for name in self.kept if name not in (self.task, *self.exposure, *features.columns)],
            numeric=[name for name, is_category in pairs if not is_category] + self.exposure,
            categorical=[name for name, is_category in pairs if is_category],
            missing=[*self.reading.get("missing", ()), *codes, *self.given.missing],
            only_named=True,
            located=True,
        )

    def predict(self, rows: pd.DataFrame | TaskArrays) -> pd.DataFrame:
        if isinstance(rows, TaskArrays):
            tasks = np.repeat(list(rows.X), [X.shape[0] for X in rows.X.values()])
            return self._table({self.task: tasks}, self._answers(rows.X))
        if self.as_task is not None:
            rows = rows.assign(**{self.task: self.as_task})
        if self.has_tasks:
            self.unknown.update(self._unknown(rows[self.task]).astype(str).value_counts().to_dict())
        copied = {name: rows[name].array for name in [*self.kept, *[self.task] * self.has_tasks]}
        X = rows.iloc[:, 1:-1] if self.is_by_position else rows[[*self.schema.features.columns, *self.exposure]]
        if self.schema.features.fills is not None:
            self.imputed.update(X.isna().sum().to_dict())
        if self.schema.layout in ("list", "dict"):
            return self._table(copied, self._answers_by_task(X, rows[[self.task]]))
        if self.schema.task_column is not None:
            X = X.assign(**{self.schema.task_column: rows[self.task]})
        if not self.schema.named:  # such a model expects its dropped columns too
            X = X.reindex(columns=list(self.schema.columns))
        return self._table(copied, self._answers(X))

    def say_what_was_assumed(self) -> None:
        if counts := +self.imputed:
            say(imputation_note(counts, "the fitted rows"))
        if self.unknown:
            tasks = listed(f"{label!r} ({count:,})" for label, count in self.unknown.items())
            source = " They are the files' names; --task reads labels from a column." * self.is_named_by_file
            say(f"Rows of tasks that were not fitted got the population's model: {tasks}.{source}")

    def _unknown(self, labels: pd.Series) -> pd.Series:
        return labels[Cells.read(labels, "the task column").positions_in(self.schema.tasks) == UNSEEN]

    def _answers_by_task(self, X: pd.DataFrame, labels: pd.DataFrame) -> dict[str, Array]:
        """For a model that was fitted on a table for each task, and so expects one."""
        cells = read_task_column(Table.read(labels), 0)
        order = np.argsort(cells.codes, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(cells.codes))[:-1])
        answers = self._answers({label: X.iloc[part] for label, part in zip(cells.values.tolist(), parts, strict=True)})
        return {name: values[np.argsort(order)] for name, values in answers.items()}

    def _answers(self, X: Any) -> dict[str, Array]:
        """The columns of the output that the model gives."""
        if self.is_by_position and self.schema.layout == "list":
            X = list(X.values())  # MATLAB counts its tasks from 1
        predicted = _joined(self.model.predict(X))
        if self.schema.classes is not None:
            predicted = whole(predicted)
        is_wide = predicted.ndim == 2
        tasks = [str(task) for task in self.schema.tasks]
        answers = dict(zip(tasks, predicted.T, strict=True)) if is_wide else {"prediction": predicted}
        if (classes := self.schema.classes) is None:
            return answers
        has_chances = hasattr(self.model, "predict_proba")
        title = "probability" if has_chances else "score"
        values = _joined(self.model.predict_proba(X) if has_chances else self.model.decision_function(X))
        names = tasks if is_wide else whole(classes).tolist()[-1 if values.ndim == 1 else 0 :]
        columns = values.reshape(len(values), -1).T
        return answers | {f"{title}_{name}": column for name, column in zip(names, columns, strict=True)}

    def _table(self, copied: dict[str, Any], answers: dict[str, Array]) -> pd.DataFrame:
        # A kept column, such as the true target of a wide Y, must not replace the prediction of the same name.
        renamed = {f"{name}_given" if name in answers else name: column for name, column in copied.items()}
        table = pd.DataFrame(renamed | answers)
        self.n_rows += len(table)
        return table


def _joined(values: Any) -> Array:
    values = list(values.values()) if isinstance(values, dict) else values
    return np.concatenate(values) if isinstance(values, list) else values
