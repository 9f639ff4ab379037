"""Matching the column names that people type to those in a file."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches


def name_key(name: str) -> str:
    """What is left of a name without its spaces, underscores and letter case."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


class ColumnNames:
    """A table's column names, indexed for looking up many names."""

    def __init__(self, columns: Iterable[str]) -> None:
        self._by_key: dict[str, list[str]] = {}
        for column in columns:
            self._by_key.setdefault(name_key(column), []).append(column)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._by_key

    def match(self, name: str) -> str:
        found = self._by_key.get(name_key(name), [])
        if name in found:
            return name
        if len(found) > 1:
            raise ValueError(f"Column {name!r} could be any of {found}. Spell it exactly.")
        if not found:
            nearest = get_close_matches(name_key(name), self._by_key, n=5, cutoff=0)
            listed = ", ".join(repr(self._by_key[key][0]) for key in nearest)
            raise ValueError(f"There is no column {name!r}. The nearest are {listed}.")
        return found[0]


def match_column(name: str, columns: Iterable[str]) -> str:
    """The column that `name` means, whatever its spaces and letter case. An error lists the nearest."""
    return ColumnNames(columns).match(name)
