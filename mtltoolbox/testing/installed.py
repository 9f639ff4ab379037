"""The checks, over all that is registered."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from mtltoolbox import registry
from mtltoolbox.errors import NotApplicable, suggest
from mtltoolbox.testing.checks import UNVERIFIED, CheckFailed, check_loss, check_regularizer, check_solver
from mtltoolbox.verification.examples import instance

_CHECKS: dict[str, Callable[[Any], list[str]]] = {
    "loss": check_loss,
    "regularizer": check_regularizer,
    "solver": check_solver,
}


@dataclass(frozen=True)
class Outcome:
    kind: str
    name: str
    #: "unverified": no fault was found, but its fits could not be compared with cvxpy's.
    status: Literal["passed", "failed", "unverified"]
    remarks: list[str]


def check_installed(names: list[str] | None = None) -> Iterator[Outcome]:
    """Check every loss, regularizer and solver, or the named ones. Broken plugins and name clashes are failures."""
    entries = [entry for kind in _CHECKS for entry in registry.entries(kind)]
    known = [entry.name for entry in entries]
    for wrong in sorted(set(names or ()) - set(known)):
        raise ValueError(f"There is no loss, regularizer or solver called {wrong!r}. {suggest(wrong, known)}")
    if not names:
        yield from (Outcome("plugin", name, "failed", [trouble]) for name, trouble in registry.troubles())
    for entry in entries:
        if not names or entry.name in names:
            yield _outcome(entry)


def _outcome(entry: registry.Entry) -> Outcome:
    try:
        notes = _CHECKS[entry.kind](instance(entry))
    except NotApplicable as reason:
        return Outcome(entry.kind, entry.name, "unverified", [str(reason)])
    except Exception as error:
        cause = str(error) if isinstance(error, CheckFailed) else f"{type(error).__name__}: {error}"
        return Outcome(entry.kind, entry.name, "failed", cause.splitlines())
    is_partial = any(note.startswith(UNVERIFIED) for note in notes)
    return Outcome(entry.kind, entry.name, "unverified" if is_partial else "passed", notes)
