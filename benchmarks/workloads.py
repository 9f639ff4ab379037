"""The data of the benchmarks, and their own judge of accuracy, which shares no code with the package."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.signal import lfilter
from scipy.special import expit, xlogy

from mtltoolbox import datasets


def row_norms(W):
    return np.linalg.norm(W, axis=1)


@dataclass
class Shared:
    """One centred X for a centred Y, with the squared loss."""

    X: np.ndarray
    Y: np.ndarray
    spectral: bool = False

    @classmethod
    def autoregressive(cls, n_rows, n_features, n_tasks, **options):
        """Neighbouring features correlate 0.7, 30 rows of W are active, and the noise is a third of the signal."""
        rng = np.random.default_rng(0)
        X = lfilter([1], [1, -0.7], rng.normal(size=(n_rows, n_features)), axis=1)
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        signal = X[:, rng.choice(n_features, 30, replace=False)] @ rng.normal(size=(30, n_tasks))
        Y = signal + signal.std() / 3 * rng.normal(size=signal.shape)
        return cls(np.ascontiguousarray(X), Y - Y.mean(axis=0), **options)

    def dual_norm(self, S):
        return np.linalg.norm(S, 2) if self.spectral else row_norms(S).max()

    @property
    def alpha_max(self):
        return self.dual_norm(self.X.T @ self.Y) / len(self.X)

    def gap(self, W, alpha):
        """As a share of the null objective."""
        residual, penalty = self.Y - self.X @ W, len(self.X) * alpha
        dual = residual * min(1, penalty / self.dual_norm(self.X.T @ residual))
        norm = np.linalg.norm(W, "nuc") if self.spectral else row_norms(W).sum()
        null = (self.Y**2).sum() / 2
        return ((residual**2).sum() / 2 + penalty * norm - null + ((self.Y - dual) ** 2).sum() / 2) / null


@dataclass
class PerTask:
    """A design for each task, with `l21`. The squared loss has centred data; the logistic loss has intercepts."""

    Xs: list
    ys: list
    logistic: bool

    @classmethod
    def of(cls, name):
        data = datasets.BUILTIN[name]()
        logistic = data.kind == "classification"
        if data.task is None:
            Xs, ys = list(data.X.values()), [np.asarray(y, float) for y in data.y.values()]
        else:
            X, task = data.X.drop(columns=data.task).to_numpy(float), data.X[data.task].to_numpy()
            X, y = (X - X.mean(axis=0)) / X.std(axis=0), data.y.to_numpy(float)
            Xs, ys = ([each[task == label] for label in np.unique(task)] for each in (X, y))
        if logistic:
            return cls(Xs, [1.0 * (y > 0) for y in ys], True)
        return cls([X - X.mean(axis=0) for X in Xs], [y - y.mean() for y in ys], False)

    @cached_property
    def blocks(self):
        """Block diagonal, with each feature's columns side by side."""
        n_features, n_tasks = self.Xs[0].shape[1], len(self.Xs)
        order = np.arange(n_features * n_tasks).reshape(n_tasks, n_features).T.ravel()
        return sparse.csc_matrix(sparse.block_diag([sparse.csr_matrix(X) for X in self.Xs]))[:, order]

    @cached_property
    def y(self):
        return np.concatenate(self.ys)

    @cached_property
    def task(self):
        return np.repeat(np.arange(len(self.ys)), [len(y) for y in self.ys])

    def fit(self, W):
        """The summed loss at the best intercepts, and the residuals."""
        z = self.blocks @ W.ravel()
        if not self.logistic:
            return ((self.y - z) ** 2).sum() / 2, self.y - z
        for _ in range(60):
            p = expit(z)
            z = z + np.clip(np.bincount(self.task, self.y - p) / np.bincount(self.task, p * (1 - p)), -1, 1)[self.task]
        return (np.logaddexp(0, z) - self.y * z).sum(), self.y - expit(z)

    def dual_norm(self, residual):
        return row_norms((self.blocks.T @ residual).reshape(-1, len(self.Xs))).max()

    @cached_property
    def null(self):
        return self.fit(np.zeros(self.blocks.shape[1]))

    @property
    def alpha_max(self):
        return self.dual_norm(self.null[1]) * len(self.Xs) / len(self.y)

    def gap(self, W, alpha):
        (loss, residual), penalty = self.fit(W), alpha * len(self.y) / len(self.Xs)
        fitted = self.y - residual * min(1, penalty / self.dual_norm(residual))
        if self.logistic:
            dual = -(xlogy(fitted, fitted) + xlogy(1 - fitted, 1 - fitted)).sum()
        else:
            dual = self.null[0] - (fitted**2).sum() / 2
        return (loss + penalty * row_norms(W).sum() - dual) / self.null[0]
