"""Text and numbers on their way to a screen or a page."""

import math


def printable(text: object) -> str:
    """The text with its control characters spelt out. Line breaks stay."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in str(text))


def one_line(text: object) -> str:
    return printable(" ".join(str(text).split()))


def four_figures(value: float) -> str:
    """The format that gives this value four figures, whatever its units, for a column of numbers like it."""
    size = abs(value) or 1.0
    return f".{max(0, 3 - math.floor(math.log10(size)))}f" if 1e-4 <= size < 1e9 else ".3e"
