"""From chunks of a long table to summaries, with the checks that one table of all rows would get."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from mtltoolbox.data.arrays import Array
from mtltoolbox.data.inputs import Columns, InputRows
from mtltoolbox.data.inputs.categories import is_category
from mtltoolbox.data.inputs.cells import EMPTY, Cells
from mtltoolbox.data.inputs.columns import MissingCode, codes_for
from mtltoolbox.data.inputs.features import FeatureCells, Features
from mtltoolbox.data.inputs.reading import missing_codes
from mtltoolbox.data.inputs.schema import read_task_column
from mtltoolbox.data.inputs.table import Table, to_pandas
from mtltoolbox.data.inputs.targets import Targets, code_classes, read_weights
from mtltoolbox.data.scaling import Ranges
from mtltoolbox.errors import suggest
from mtltoolbox.scale.census import Census, Column
from mtltoolbox.scale.dealing import deal, label_keys
from mtltoolbox.scale.summaries import Recipe, Summaries
from mtltoolbox.scale.sums import Block, Sums
from mtltoolbox.scale.vocabulary import Vocabulary


@dataclass(frozen=True)
class Batch:
    """The arguments of `fit`, for some of the rows."""

    X: pd.DataFrame
    y: pd.Series
    sample_weight: pd.Series | None = None
    groups: pd.Series | None = None
    #: Words for a row, in messages, unless the index names its file.
    where: Callable[[int], str] = "row {}".format
    #: The two classes that y holds, if it holds classes.
    classes: Array | None = None

    def table(self) -> Table:
        table = Table.read(self.X)
        return table if self.X.index.names == ["file", "row"] else replace(table, where=self.where)

    def targets(self, table: Table, missing: tuple[MissingCode, ...]) -> Array:
        targets = Targets.read(InputRows(table), self.y)
        if self.classes is None:
            return targets.numbers(missing)[:, 0]
        return code_classes(targets.cells(missing), self.classes)[:, 0]

    def weights(self, table: Table) -> Array:
        if self.sample_weight is not None and (self.sample_weight.to_numpy(float, na_value=np.nan) == 0).all():
            return np.zeros(table.n_rows)  # other rows may have weight
        return read_weights(InputRows(table), self.sample_weight)

    def group_folds(self, table: Table, recipe: Recipe) -> Array:
        cells = Cells.read(self.groups, "groups")
        if (cells.codes == EMPTY).any():
            raise ValueError(f"groups has no label in {table.where(int(cells.codes.argmin()))}. Give it one.")
        return (label_keys(cells.values, recipe.group_seed or 0) % recipe.cv).astype(int)[cells.codes]


def summarize(
    chunks: Any,
    *,
    task: str,
    target: str,
    weights: str | None = None,
    groups: str | None = None,
    columns: Columns | None = None,
    cv: int = 5,
    random_state: int = 0,
) -> Summaries:
    """Summaries of a long table, which is one data frame or any iterable of them. Only one is held at a time.

    `task`, `target`, `weights` and `groups` name columns; all others are features, read as `columns` says.
    Each task's rows are dealt evenly to `cv` folds, or whole groups are. `cv=1` is smallest, but cannot tune.
    """
    if not isinstance(random_state, Integral) or random_state < 0:
        raise ValueError(f"random_state must be a whole number of at least 0, not {random_state!r}.")
    recipe = make_recipe(task, target, columns, cv, None if groups is None else int(random_state))
    frames = [table] if isinstance(table := to_pandas(chunks), pd.DataFrame) else map(to_pandas, chunks)
    return summarize_batches(_batches(frames, task, (target, weights, groups)), recipe, int(random_state))


def make_recipe(task: Any, target: str | None, columns: Columns | None, cv: Any, group_seed: int | None) -> Recipe:
    if not isinstance(task, str):
        raise ValueError(f"task must be the name of the task column, not {task!r}.")
    if not isinstance(columns, Columns | None):
        raise TypeError(f"columns must be a Columns(categorical=, drop=, missing=, impute=), not {columns!r}.")
    if not isinstance(cv, Integral) or int(cv) < 1:
        raise ValueError(f"For rows that are not all in memory, cv must be a number of folds, not {cv!r}.")
    return Recipe(task, target, columns or Columns(), int(cv), group_seed)


def summarize_batches(batches: Iterable[Batch], recipe: Recipe, seed: int) -> Summaries:
    summaries = None
    for batch in batches:
        summaries = summaries or _start(batch, recipe)
        _add(summaries, batch, seed)
    if summaries is None:
        raise ValueError("There are no rows to summarize.")
    return summaries.trimmed()


def _batches(frames: Iterable[Any], task: str, named: tuple[str, str | None, str | None]) -> Iterator[Batch]:
    first = 0
    for frame in frames:
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"summarize takes a data frame or an iterable of them, but got a {type(frame).__name__}.")
        for name in {*named} - {None, *frame.columns}:
            raise ValueError(f"The table has no column {name!r}. {suggest(name, frame.columns)}")
        if len(frame):
            y, weights, groups = (None if name is None else frame[name] for name in named)
            X = frame.drop(columns=list({*named} - {None, task}))
            yield Batch(X, y, weights, groups, lambda row, first=first: f"row {first + row}")  # type: ignore[misc]
            first += len(frame)


def _start(batch: Batch, recipe: Recipe) -> Summaries:
    table, given = batch.table(), recipe.columns
    aside = {table.position(recipe.task, "task"), *(table.position(key, "drop") for key in given.drop)}
    categorical = {table.position(key, "categorical") for key in given.categorical}
    kept = [at for at in range(len(table.names)) if at not in aside]
    if not kept:
        raise ValueError("X has no feature columns, once the task column and dropped columns are set aside.")
    columns = [
        Column(table.names[at], slot, "categories" if at in categorical else None) for slot, at in enumerate(kept, 1)
    ]
    missing = missing_codes(given, table, Targets.read(InputRows(table), batch.y))
    census, sums = Census(columns, 1 + len(columns)), Sums.zeros(0, recipe.cv, 1 + len(columns))
    return Summaries(recipe, table.names, missing, census, Vocabulary(), np.zeros(0, int), sums)


def _add(summaries: Summaries, batch: Batch, seed: int) -> None:
    table, recipe, census = batch.table(), summaries.recipe, summaries.census
    if odd := set(table.names) ^ set(summaries.names):
        raise ValueError(f"Only some chunks have the column {min(odd)!r}: see {table.where(0)} and the first row.")
    y, weights = batch.targets(table, summaries.missing), batch.weights(table)
    summaries.n_unobserved += int((np.isnan(y) & (weights > 0)).sum())
    weights = np.where(np.isnan(y), 0.0, weights)
    tasks = read_task_column(table, table.names.index(recipe.task))
    cells = _read_features(summaries, table, weights)
    if not weights.any():
        return
    used: Any = slice(None) if weights.all() else weights > 0
    if census.target_origin is None:
        census.target_origin = _typical(y[used])
    census.least_target = min(census.least_target, float(y[used].min()))
    numbers, marks = _note_numbers(census, cells, used), _note_categories(census, cells, weights, used)
    block = Block(y[used] - census.target_origin, weights[used], *numbers, marks)
    seen = tasks.totals(weights) > 0
    known = summaries.include_tasks(Vocabulary.of(tasks, seen, batch.X[recipe.task].dtype))
    task = known[seen.cumsum() - 1][tasks.codes[used]]
    fold = deal(task, label_keys(summaries.task_labels.labels, seed), summaries.counts, recipe.cv)
    summaries.sums.add_rows(block, task, fold if batch.groups is None else batch.group_folds(table, recipe)[used])


def _read_features(summaries: Summaries, table: Table, weights: Array) -> FeatureCells:
    """A column's first values settle its role."""
    columns, texts = summaries.census.columns, set(table.non_numeric())
    positions = pd.Index(table.names).get_indexer([column.name for column in columns])
    for column, at in zip(columns, positions, strict=True):
        if (
            column.role is None
            and at in texts
            and is_category(table, at, codes_for(column.name, summaries.missing), weights)
        ):
            column.role = "categories"
    roles = np.array([column.is_category for column in columns])
    features = Features(tuple(column.name for column in columns), roles, summaries.missing)
    cells = features.read(table, positions)
    if not summaries.recipe.columns.impute:
        features.refuse_empty(cells, weights > 0)
    return cells


def _note_numbers(census: Census, cells: FeatureCells, used: Any) -> tuple[Array, Array, Array, Array]:
    columns = [column for column in census.columns if not column.is_category]
    if not isinstance(cells.numbers, np.ndarray):
        raise ValueError("Summaries are dense, and take no sparse columns. Use X.sparse.to_dense().")
    numbers, holed = np.ascontiguousarray(cells.numbers.T[:, used]), set(np.unique(cells.holes[1]).tolist())
    for at, (column, values) in enumerate(zip(columns, numbers, strict=True)):
        measured = values[~np.isnan(values)] if at in holed else values
        census.note_empty(column, len(values) - len(measured))
        if len(measured):
            # Two ends tell all about a column that is known to have more values.
            ends = measured if column.ranges.two_valued[0] else np.array([measured.min(), measured.max()])
            census.note_numbers(column, column.origin if column.role else _typical(measured), Ranges.of(ends[:, None]))
            column.role = "numbers"
    slots = np.array([(column.slot, column.empty_slot) for column in columns], int).reshape(-1, 2).T.copy()
    return numbers, np.array([column.origin for column in columns]), slots[0], slots[1]


def _note_categories(census: Census, cells: FeatureCells, weights: Array, used: Any) -> Array:
    columns = [column for column in census.columns if column.is_category]
    marks = np.empty((len(columns), np.count_nonzero(weights)), int)
    for column, read, row in zip(columns, cells.categories, marks, strict=True):
        totals, codes = read.totals(weights), read.codes[used]
        seen, dtype = totals > 0, cells.table.column(cells.table.names.index(column.name)).dtype
        census.note_empty(column, int((codes == EMPTY).sum()))
        slots = np.full(len(totals) + 1, column.empty_slot)
        slots[:-1][seen] = census.note_levels(column, Vocabulary.of(read, seen, dtype), totals[seen])
        row[:] = slots[codes]
    return marks


def _typical(values: Array) -> float:
    return float(np.quantile(values[:1000], 0.5, method="lower"))
