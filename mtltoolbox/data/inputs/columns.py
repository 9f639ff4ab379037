"""What the user can say about the columns of X."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Columns:
    """How to read the columns of X. A column is given by name or position, alone or in a list.

    categorical: columns to one-hot code although they hold numbers, dates or many different texts.
    drop: columns to ignore.
    missing: codes that mean an empty cell, for every feature and the target (`["?", -999]`), for single
        columns (`{"chol": 0}`), or both (`["?", {"chol": 0}]`).
    impute: fill empty cells with the mean, or the commonest category, of the fitted rows.
    """

    categorical: Any = ()
    drop: Any = ()
    missing: Any = ()
    impute: bool = False

    def __post_init__(self) -> None:
        for option in ("categorical", "drop", "missing"):
            object.__setattr__(self, option, _as_tuple(getattr(self, option)))

    def missing_by_column(self) -> list[tuple[Any, str]]:
        """Pairs of a column (None for all) and a code, as text."""
        entries = [entry if isinstance(entry, Mapping) else {None: entry} for entry in self.missing]
        return [(key, str(code)) for entry in entries for key in entry for code in _as_tuple(entry[key])]


@dataclass(frozen=True)
class MissingCode:
    """A value that means an empty cell in one column or, if `column` is None, in all."""

    column: str | None
    code: str


def codes_for(column: str | None, missing: Iterable[MissingCode]) -> list[str]:
    return [entry.code for entry in missing if entry.column in (None, column)]


def _as_tuple(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        return (value,)
    return tuple(value)
