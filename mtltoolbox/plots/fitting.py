"""How a fit came about: its iterations, its path and its tuning."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from mtltoolbox.data.arrays import Array
from mtltoolbox.errors import NotApplicable, suggest
from mtltoolbox.plots.canvas import BLUE, GREY, RED, axes, literal, side_legend
from mtltoolbox.plots.fitted import fitted, in_units, typical_size
from mtltoolbox.tuning.paths import Path

_NAMED_LINES, _MOST_LINES = 10, 200
_NOT_SETTINGS = ("alpha", "loss", "standard_error", "converged")


def convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """The objective at each iteration and, on the right, the duality gap or residual on which the fit stops."""
    solution = fitted(model, "solution_", "The model keeps no record of its iterations.").solution_
    if len(solution.history) < 2:
        raise NotApplicable(f"The solver, {solution.solver}, took a single iteration.")
    iterations = np.arange(1, len(solution.history) + 1)
    outcome = "converged" if solution.converged else "did not converge"

    ax = axes(ax)
    ax.plot(iterations, solution.history, color=BLUE, marker="." if len(iterations) < 50 else None)
    ax.set_xlabel(f"iteration of {literal(solution.solver)}, which {outcome}")
    ax.set_ylabel("objective", color=BLUE)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    errors = np.asarray(getattr(solution, "errors", ()))
    if (shown := np.isfinite(errors) & (errors > 0)).sum() > 1:
        right = ax.twinx()
        right.semilogy(iterations[shown], errors[shown], color=RED, linestyle="--", linewidth=1)
        right.set_ylabel("optimality residual" if solution.gap is None else "duality gap", color=RED)
    return ax


def path(
    path: Path, *, task: Any = None, feature: Any = None, chosen: float | None = None, ax: Axes | None = None
) -> Axes:
    """Standardised coefficients against alpha, from `model.path(X, y)`. The ten largest lines are named.

    By default a line is a feature's root mean square over the tasks. With `task` it is a feature's coefficient in
    that task; with `feature`, a task's coefficient of that feature. `chosen` marks an alpha, such as `model.alpha_`.
    """
    if not isinstance(path, Path):
        raise TypeError(f"Give the result of model.path(X, y), not a {type(path).__name__}.")
    lines, names, label = _path_lines(path, task, feature)
    rising = np.argsort(path.alphas)
    alphas, lines = path.alphas[rising], lines[rising]
    measured = np.flatnonzero(~np.isnan(lines).all(axis=0))
    ranked = measured[np.argsort(-typical_size(lines[:, measured], axis=0), kind="stable")]
    if not len(ranked):
        raise NotApplicable("None of these coefficients was measured.")

    ax = axes(ax)
    for line in ranked[:_NAMED_LINES]:
        # The space keeps a name that starts with an underscore in the legend.
        ax.plot(alphas, lines[:, line], marker=".", markersize=3, label=f" {literal(names[line])}")
    if len(rest := ranked[_NAMED_LINES:_MOST_LINES]):
        others = ax.plot(alphas, lines[:, rest], color=GREY, linewidth=0.5, alpha=0.5, zorder=1)
        others[0].set_label(f" {len(rest)} more" + f" of {len(ranked):,}" * (len(ranked) > _MOST_LINES))
    if chosen is not None:
        ax.axvline(chosen, color="black", linestyle=":", label=" chosen alpha")
    _alpha_axis(ax, alphas)
    ax.set_ylabel(label)
    side_legend(ax)
    return ax


def tuning(model: Any, *, ax: Axes | None = None) -> Axes:
    """The held-out loss against alpha, with a line for each setting tried and one standard error around the choice."""
    model = fitted(model, "cv_results_", "Nothing was tuned by cross-validation.")
    tried = model.cv_results_
    if not set(_NOT_SETTINGS) <= set(tried):
        raise NotApplicable("The model was not tuned along alpha.")
    settings = tried.drop(columns=list(_NOT_SETTINGS)).map(_short)
    settings = settings.loc[:, settings.nunique() > 1]
    keys = np.array([", ".join(row) for row in settings.to_numpy()])
    best = model.best_params_
    is_chosen = (settings == [_short(best.get(name)) for name in settings]).all(axis=1).to_numpy()

    ax = axes(ax)
    for key in dict.fromkeys(keys):
        curve = tried[keys == key].sort_values("alpha")
        loss, error = curve["loss"].where(np.isfinite(curve["loss"])), curve["standard_error"]
        if not is_chosen[keys == key].any():
            ax.plot(curve["alpha"], loss, marker=".", linewidth=1, label=literal(key, 60))
            continue
        ax.plot(curve["alpha"], loss, "k.-", linewidth=2, label=literal(key, 60))
        ax.fill_between(curve["alpha"], loss - error, loss + error, color=GREY, alpha=0.2, label="± standard error")
        at = (curve["alpha"] - model.alpha_).abs().idxmin()
        ax.plot(model.alpha_, loss[at], "*", color="gold", markeredgecolor="k", markersize=14, zorder=3, label="chosen")
    _alpha_axis(ax, tried["alpha"].to_numpy())
    ax.set_ylabel("mean held-out loss")
    side_legend(ax, ",\n".join(map(literal, settings)) or None)
    return ax


def _path_lines(path: Path, task: Any, feature: Any) -> tuple[Array, Sequence[Any], str]:
    """Alphas × lines, the lines' names, and what they measure."""
    if task is not None and feature is not None:
        raise ValueError("Give task or feature, not both.")
    coefs, units = in_units(path.coefs, (path.feature_scale, path.target_scale), path.unmeasured)
    if task is not None:
        return coefs[:, _position(task, path.tasks, "task")], path.features, f"{units} in {literal(task)}"
    if feature is not None:
        return coefs[:, :, _position(feature, path.features, "feature")], path.tasks, f"{units} of {literal(feature)}"
    return typical_size(coefs, axis=1), path.features, f"{units}, RMS over tasks"


def _position(name: Any, names: Sequence[Any], kind: str) -> int:
    texts = [str(each) for each in names]
    if str(name) not in texts:
        raise ValueError(f"There is no {kind} {name!r}. {suggest(name, texts)}")
    return texts.index(str(name))


def _alpha_axis(ax: Axes, alphas: Array) -> None:
    if alphas.min() > 0:
        ax.set_xscale("log")
        if 3 < alphas.max() / alphas.min() < 100:  # matplotlib would label minor ticks, too many for a small plot
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter(NullFormatter())
    elif alphas.max() > 0:
        ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min())
    ax.set_xlabel("alpha")


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, Real) else str(value)
