"""Text and numbers on their way to a screen or a page."""

import math
from collections.abc import Iterable, Mapping


def printable(text: object) -> str:
    """The text with its control characters spelt out. Line breaks stay."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in str(text))


def one_line(text: object) -> str:
    return printable(" ".join(str(text).split()))


def listed(values: Iterable[object], most: int = 10) -> str:
    texts = [str(value) for value in values]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def imputation_note(counts: Mapping[str, int], rows: str) -> str:
    """For the number of empty cells in each column, and the rows that their filling came from."""
    columns = listed(f"{name} ({count})" for name, count in counts.items())
    return f"Imputed {sum(counts.values()):,} empty cells from {rows}: {columns}."


def four_figures(value: float) -> str:
    """The format that gives this value four figures, whatever its units, for a column of numbers like it."""
    size = abs(value) or 1.0
    return f".{max(0, 3 - math.floor(math.log10(size)))}f" if 1e-4 <= size < 1e9 else ".3e"
