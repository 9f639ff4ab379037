"""Uncertainty of a mean over splits that share rows."""

import numpy as np
from scipy.special import stdtrit

from mtltoolbox.data.arrays import Array

CONFIDENCE = 0.95


def corrected_error(values: Array, test_to_train: float) -> float:
    """The standard error sqrt((1/J + n_test/n_train) · s²) of the mean of J splits (Nadeau & Bengio 2003).

    The second term does not shrink with J, since more splits bring no more data.
    """
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return np.nan
    return float(np.sqrt((1 / len(values) + test_to_train) * values.var(ddof=1)))


def corrected_interval(values: Array, test_to_train: float) -> tuple[float, float, float]:
    """The mean, and the ends of its t interval with J − 1 degrees of freedom."""
    quantile = stdtrit(np.count_nonzero(~np.isnan(values)) - 1, (1 + CONFIDENCE) / 2)
    mean, margin = float(defined_mean(values)), quantile * corrected_error(values, test_to_train)
    return mean, mean - margin, mean + margin


def defined_mean(values: Array, axis: int = 0) -> Array:
    """The mean of what is not NaN; NaN, without a warning, where nothing is."""
    counts = np.count_nonzero(~np.isnan(values), axis=axis)
    return np.where(counts > 0, np.nansum(values, axis=axis) / np.maximum(counts, 1), np.nan)
