"""Numbers, as people write them."""

import re
from collections.abc import Sequence
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

_SAMPLE_CELLS = 20_000
_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}([MARKS]\d{3})+(\.\d*)?$"
_GROUP_MARKS = " \u00a0\u202f'’"
#: A number with a sign, symbol or unit around it: (3), $1,200, 5%, 12 kg, 1.5kg.
_DECORATED = r"^[^\pL\d]{0,3}\d[\d.,]*([^\pL\d]{0,2}| [^\s\d]{1,6}|[.,]\d+\pL{1,4})$"
_MARKED = re.compile(r"[-+]?[\d., \u00a0\u202f]*([.,])\d+([eE][-+]?\d+)?")
_ONE_MARK_OR_GROUPS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def find_decimal_mark(rows: Sequence[Sequence[str]], delimiter: str) -> str | None:
    """The mark that cells such as 12,5 or 1,234.5 agree on. A cell such as 1,234 shows nothing."""
    shown, doubtful = set(), None
    for cell in map(str.strip, islice(chain.from_iterable(rows), _SAMPLE_CELLS)):
        if _ONE_MARK_OR_GROUPS.fullmatch(cell):
            doubtful = cell
        elif (number := _MARKED.fullmatch(cell)) and cell.count(number[1]) == 1:
            shown.add(number[1])
    if doubtful and not shown and (delimiter == ";" or "," in doubtful):
        raise ValueError(
            f"In {doubtful!r} the mark could set off decimals or thousands. Set the option `decimal` to '.' or ','."
        )
    return shown.pop() if len(shown) == 1 else None


def parse_plain(text: pa.Array, decimal: str | None) -> pa.Array | None:
    """The fast way: float64, or None unless every cell is a plain number."""
    if decimal == ",":
        text = _swap_marks(text)
    try:
        if len(text) > 1000:
            text[:20].cast(pa.float64())  # a failing cast is slow, so fail on a few cells
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def parse(text: pa.Array, decimal: str | None) -> pa.Array:
    """float64, with null for a cell that is no number. Commas group thousands only if the mark is known."""
    if (plain := parse_plain(text, decimal)) is not None:
        return plain
    text = pc.replace_substring(_swap_marks(text) if decimal == "," else text, "−", "-")
    marks = _GROUP_MARKS + ("," if decimal else "")
    grouped = pc.match_substring_regex(text, _GROUPED.replace("MARKS", marks))
    if pc.any(grouped).as_py():
        text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{marks}]", ""), text)
    return pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None).cast(pa.float64())


def looks_numeric(text: pa.Array, numbers: pa.Array) -> bool:
    """Whether at least half the filled cells, or half the distinct ones, are numbers or nearly so."""
    counts = pc.value_counts(text.filter(numbers.is_null()).drop_null())
    words = counts.filter(pc.invert(pc.match_substring_regex(counts.field("values"), _DECORATED)))
    n_distinct = len(numbers.drop_null().unique()) + len(counts)
    n_word_cells = pc.sum(words.field("counts"), min_count=0).as_py()
    return 2 * len(words) <= n_distinct or 2 * n_word_cells <= len(text) - text.null_count


def _swap_marks(text: pa.Array) -> pa.Array:
    for old, new in ((".", "\0"), (",", "."), ("\0", ",")):
        text = pc.replace_substring(text, old, new)
    return text
