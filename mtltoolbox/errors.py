"""Errors that callers tell apart, and help with misspelt names."""

import difflib
from collections.abc import Iterable


class NotApplicable(ValueError):
    """A method or solver does not apply to this data; the message says why."""


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence with the known names nearest to a wrong one, or the first few if none is near."""
    names = [str(each) for each in known]
    by_folded = {each.casefold(): each for each in names}
    if nearest := difflib.get_close_matches(str(name).casefold(), by_folded, n=3, cutoff=0.6):
        return f"Did you mean {' or '.join(repr(by_folded[each]) for each in nearest)}?"
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:40])}{', ...' if len(names) > 40 else ''}."
