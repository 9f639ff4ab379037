"""Incomplete multi-source feature learning: a linear model for each pattern of available sources."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils import Tags

from mtltoolbox.data.arrays import Array, Matrix, quotient
from mtltoolbox.data.inputs import Columns, Encoded
from mtltoolbox.data.rows import Rows
from mtltoolbox.data.tasks import Labels, TaskData
from mtltoolbox.errors import NotApplicable, suggest
from mtltoolbox.estimators.base import TaskEstimator
from mtltoolbox.estimators.classifier import TaskClassifier
from mtltoolbox.estimators.linear import row_products
from mtltoolbox.estimators.regressor import TaskRegressor
from mtltoolbox.estimators.regularized import MultiTaskClassifier, MultiTaskRegressor
from mtltoolbox.estimators.settings import read_seed
from mtltoolbox.losses import Loss
from mtltoolbox.models.common import (
    MOST_DENSE_CELLS,
    checked_loss,
    counted,
    dense,
    densified,
    each_task,
    is_for_classes,
)
from mtltoolbox.regularizers import Structure
from mtltoolbox.tuning.folds import make_folds

MOST_PATTERNS = 256
#: A task's pattern with fewer rows gives way to a smaller pattern that has enough.
_LEAST_ROWS = 10


def imsf(
    sources: Any = None,
    *,
    alpha: Any = "cv",
    cv: Any = 5,
    loss: str | Loss = "squared",
    task: Any = None,
    columns: Columns | None = None,
    unknown_task: str = "error",
    random_state: Any = 0,
) -> TaskEstimator:
    """Σ_j ‖w^j‖₂, where each pattern of available sources is a task and w^j spans the patterns that have feature j

    Features come in `sources` (lists of columns, or a dict of them), a row may lack whole sources, and the same few
    features matter whatever else is there.

    Source: Yuan, Wang, Thompson, Narayan & Ye 2012.
    """
    _named_sources(sources)
    model = ImsfClassifier if is_for_classes(loss) else ImsfRegressor
    shared = {"task": task, "columns": columns, "unknown_task": unknown_task, "random_state": random_state}
    return model(sources, alpha=alpha, cv=cv, loss=loss, **shared)


class _Imsf(TaskEstimator):
    """X reaches `_fit` and `_decision` with NaN in the sources that a row lacks."""

    def __init__(
        self,
        sources: Any = None,
        *,
        alpha: Any = "cv",
        cv: Any = 5,
        loss: str | Loss = "squared",
        task: Any = None,
        columns: Columns | None = None,
        unknown_task: str = "error",
        random_state: Any = 0,
    ) -> None:
        self.sources = sources
        self.alpha = alpha
        self.cv = cv
        self.loss = loss
        self.task = task
        self.columns = columns
        self.unknown_task = unknown_task
        self.random_state = random_state

    def _columns(self) -> Columns:
        return replace(self.columns or Columns(), impute=True)

    def _read(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> TaskData:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "y is one column")  # here the patterns are the tasks
            data = densified(super()._read(X, y, sample_weight, groups), "imsf")
        return replace(data, X=self._blanked(self.schema_.encode(X, "population")))

    def _encode(self, X: Any) -> Encoded:
        new = super()._encode(X)
        return replace(new, X=self._blanked(new))

    def _blanked(self, new: Encoded) -> Array:
        """A source is lacking when all its cells are empty; other empty cells keep their fill."""
        held = self._source_features()
        lacking = self.schema_.features.empty(new.cells) @ held.T.astype(float) == held.sum(axis=1)
        return np.where(lacking @ held, np.nan, dense(new.X))

    def _source_features(self) -> Array:
        """Sources × features: which holds which. Every row has the features that are in no source."""
        columns, of_feature = self.schema_.columns, np.array(self.schema_.features.sources, dtype=object)
        held = []
        for name, keys in _named_sources(self.sources).items():
            names = [columns[key] if isinstance(key, int) and 0 <= key < len(columns) else key for key in keys]
            for wrong in (each for each in names if each not in self.schema_.features.columns):
                raise ValueError(f"Source {name!r} lists {wrong!r}, which is no feature. {suggest(wrong, of_feature)}")
            held.append(np.isin(of_feature, names))
        for twice in of_feature[np.sum(held, axis=0) > 1]:
            raise ValueError(f"Column {twice!r} is in more than one source.")
        return np.array(held)

    def _fit(self, data: TaskData) -> None:
        classify, seed = is_classifier(self), read_seed(self.random_state)
        loss, held = checked_loss(self, classify, row_by_row=False), self._source_features()
        live = (~np.isnan(data.y)).reshape(data.n_rows, -1) & (data.weights > 0)[:, None]
        available = ~(np.isnan(data.X) @ held.T)
        self.patterns_ = _patterns(available[live.any(axis=1)])
        # A row serves every pattern that it covers, so a pattern learns from all the rows that could have had it.
        covers = ~(~available @ self.patterns_.T)
        if covers.sum(axis=1) @ live.sum(axis=1) * data.n_features > MOST_DENSE_CELLS:
            raise NotApplicable(f"imsf would copy X for each pattern into more than {MOST_DENSE_CELLS:,} cells.")
        row, column, pattern = np.nonzero(live[:, :, None] & covers[:, None, :])
        task = column if data.task is None else data.task[row]
        cells, cell = np.unique(task * len(self.patterns_) + pattern, return_inverse=True)
        lacks, known = ~self.patterns_ @ held, ~np.isnan(data.X)
        fills = _fills(data.X, known.T * data.weights * live.any(axis=1))
        spread = loss.scales_target and data.task is None
        units = Rows.of(replace(data, X=known * 1.0)).targets.spread(by_task=True) if spread else np.ones(data.n_tasks)
        stacked = TaskData(
            np.where(lacks[pattern], fills, data.X[row]),
            data.y.reshape(data.n_rows, -1)[row, column] / units[task],
            cell,
            data.weights[row],
            Labels(pd.Index(cells), data.labels.features, ordered=False, columns=data.labels.columns),
            groups=row,
        )
        folds = make_folds(data, self.cv, classes=classify, random_state=seed)
        cv = [tuple(np.isin(row, side) for side in fold) for fold in folds]
        regularized = MultiTaskClassifier if classify else MultiTaskRegressor
        model = regularized("l21", alpha=self.alpha, loss=loss, intercept_pooling=0, cv=cv, random_state=seed)
        model._fit(stacked)
        self.loss_, self.alpha_, self.n_iter_ = model.loss_, model.alpha_, model.n_iter_
        absent = lacks[cells % len(self.patterns_)]
        fitted = np.column_stack([model.coef_ * ~absent, model.intercept_ + (model.coef_ * absent) @ fills])
        counts = np.bincount(cell, counted(data).weights[row])
        self._keep(data.labels, cells, fitted * units[cells // len(self.patterns_), None], counts)

    def _keep(self, labels: Labels, cells: Array, fitted: Array, counts: Array) -> None:
        """Lay the fitted cells out by task and pattern. The last task is the population."""
        task, pattern = np.divmod(cells, len(self.patterns_))
        models = np.zeros((len(labels.tasks) + 1, len(self.patterns_), fitted.shape[1]))
        self.pattern_rows_ = np.zeros(models.shape[:2])
        models[task, pattern], self.pattern_rows_[task, pattern] = fitted, counts
        models[-1] = quotient(models.sum(axis=0), np.count_nonzero(self.pattern_rows_, axis=0)[:, None])
        self.pattern_rows_[-1] = self.pattern_rows_.sum(axis=0)
        self.pattern_coef_, self.pattern_intercept_ = models[:, :, :-1].copy(), models[:, :, -1].copy()
        sources = np.array(list(_named_sources(self.sources)))
        names = np.array([" + ".join(sources[each]) or "(none)" for each in self.patterns_])
        table = pd.DataFrame(fitted, columns=[*labels.features, "(intercept)"])
        findings = {
            "support": [labels.features[at] for at in np.unique(np.nonzero(fitted[:, :-1])[1])],
            "patterns": pd.DataFrame({"task": labels.tasks[task], "sources": names[pattern], "rows": counts}),
            "coef": table,
        }
        self.structure_ = Structure(findings)

    def _decision(self, X: Matrix, task: Array | None) -> Array:
        return each_task(self._row_scores, X, task, len(self.pattern_rows_) - 1)

    def _row_scores(self, X: Array, task: Array) -> Array:
        """Each row takes the largest fitted pattern that it covers."""
        covers = ~((np.isnan(X) @ self._source_features().T) @ self.patterns_.T)
        rows = self.pattern_rows_[task]
        size = np.where(rows >= np.minimum(_LEAST_ROWS, rows.max(axis=1, keepdims=True)), self.patterns_.sum(axis=1), 0)
        pattern = np.argmax(covers * (1 + size + rows / (1 + rows.max(axis=1, keepdims=True))), axis=1)
        coef = self.pattern_coef_.reshape(-1, X.shape[1])
        slopes = row_products(np.nan_to_num(X), coef, task * len(self.patterns_) + pattern)
        return slopes + self.pattern_intercept_[task, pattern]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ImsfRegressor(_Imsf, TaskRegressor):
    """The regressor behind `get_model("imsf")`."""

    def _response(self, z: Array) -> Array:
        return self.loss_.response(z)


class ImsfClassifier(_Imsf, TaskClassifier):
    """The classifier behind `get_model("imsf", loss="logistic")`."""

    def _probability(self, z: Array) -> Array:
        return self.loss_.response(z)


def _named_sources(sources: Any) -> dict[str, list[Any]]:
    if sources is None:
        raise NotApplicable("imsf needs sources=, the groups of columns that a row may lack as a whole.")
    named = sources.items() if isinstance(sources, Mapping) else enumerate(sources)
    listed = {str(name): pd.Index([keys] if np.isscalar(keys) else keys).tolist() for name, keys in named}
    if isinstance(sources, str) or not listed or not all(listed.values()):
        raise ValueError(f"sources must be lists of columns, in a list or a dict by name, not {sources!r}.")
    return listed


def _patterns(available: Array) -> Array:
    """Those of the rows; and each source alone, and none, for a new row that covers no other."""
    n_sources = available.shape[1]
    fallbacks = np.eye(n_sources + 1, n_sources, dtype=bool)[np.append(available.any(axis=0), True)]
    patterns = np.unique(np.vstack([available, fallbacks]), axis=0)
    if len(patterns) > MOST_PATTERNS:
        raise NotApplicable(f"imsf takes at most {MOST_PATTERNS} patterns of sources, not {len(patterns):,}.")
    return patterns


def _fills(X: Array, weights: Array) -> Array:
    """Means of the known cells. A column that is constant within a task only moves its intercept."""
    first = np.nan_to_num(X[weights.argmax(axis=1), np.arange(X.shape[1])])  # so that a constant stays exactly so
    return first + quotient((weights * np.nan_to_num(X - first).T).sum(axis=1), weights.sum(axis=1))
