"""Labels and categories. They are always text, so a value's label never depends on the rest of its file."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import union_categoricals

_INTEGER = re.compile(r"-?\d{1,30}")
_ISO_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])(-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?)?")
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")
_MIDNIGHT = r" 00:00:00(\.0+)?$"


def as_label(text: str) -> str:
    """Without padding or the guard that `write_table` adds, and with one spelling of accents and booleans."""
    text = _FORMULA_GUARD.sub("", unicodedata.normalize("NFC", text).strip("\0").strip())
    return text.title() if text in ("TRUE", "FALSE", "true", "false") else text


def as_category(text: str) -> str:
    """Like a label, but the codes 3 and 3.0 are one."""
    text = as_label(text)
    return text[:-2] if text.endswith((".0", ",0")) and _INTEGER.fullmatch(text[:-2]) else text


def to_categorical(column: pa.Array, spell: Callable[[str], str | None]) -> pd.Categorical:
    """`spell` gives the category of each distinct cell, or None if it is missing."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    encoded = column.dictionary_encode()
    values = encoded.dictionary.cast(pa.string())
    if pa.types.is_timestamp(encoded.dictionary.type):
        values = pc.replace_substring_regex(values, _MIDNIGHT, "")
    spelt = np.array([spell(value or "") or None for value in values.to_pylist()], dtype=object)
    codes, categories = pd.factorize(spelt)
    codes = np.append(codes, -1)[encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy()]
    result = pd.Categorical.from_codes(codes, pd.Index(categories, dtype=str), ordered=encoded.type.ordered)
    return result if result.ordered else _in_natural_order(result.remove_unused_categories())


def join_categoricals(parts: Sequence[pd.Categorical]) -> pd.Categorical:
    if all(part.dtype == parts[0].dtype for part in parts):
        return union_categoricals(parts)
    return _in_natural_order(union_categoricals(parts, ignore_order=True))


def find_lookalikes(categories: Sequence[str]) -> tuple[str, str] | None:
    """Two words that differ only as typing slips do: in letter case, width, spaces or a final period."""
    seen: dict[str, str] = {}
    for category in categories:
        key = "".join(unicodedata.normalize("NFKC", category).casefold().split()).rstrip(".")
        if seen.setdefault(key, category) != category:
            return seen[key], category
    return None


def _in_natural_order(values: pd.Categorical) -> pd.Categorical:
    """Sorted, and marked as ordered if all are distinct integers or all are ISO dates."""
    labels = values.categories.tolist()
    if all(map(_INTEGER.fullmatch, labels)) and len(set(map(int, labels))) == len(labels):
        labels, ordered = sorted(labels, key=int), True
    else:
        labels, ordered = sorted(labels), all(map(_ISO_DATE.fullmatch, labels))
    return values.reorder_categories(pd.Index(labels, dtype=str), ordered=ordered)
