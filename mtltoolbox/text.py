"""Users' text on its way to a screen or a page."""


def printable(text: object) -> str:
    """The text with its control characters spelt out. Line breaks stay."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in str(text))


def one_line(text: object) -> str:
    return printable(" ".join(str(text).split()))
