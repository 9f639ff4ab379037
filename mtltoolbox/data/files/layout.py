"""Where the table is in a sheet of cells: below any title, and above any totals."""

import re
from collections.abc import Sequence

from mtltoolbox.data.files.chunk import Chunk
from mtltoolbox.data.files.limits import MAX_COLUMNS, check_limit
from mtltoolbox.data.files.names import ColumnNames, name_key
from mtltoolbox.data.files.options import ReadOptions

#: The header is looked for in this many rows.
HEADER_ROWS = 100
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")
_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|average:?|mean:?|gesamt:?", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> tuple[list[str], int]:
    """The column names, and how many rows come before the data."""
    rows = [[cell.strip() for cell in row] for row in rows[:HEADER_ROWS]]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise ValueError("The file is empty.")
    check_limit(max(filled), MAX_COLUMNS, "columns", "Save sparse data as a .mat file.")
    full = [at for at, count in enumerate(filled) if count > max(filled) / 2]
    wanted = options.named_columns
    if options.names and not (options.only_named and any(has_columns(rows[at], wanted) for at in full)):
        return _given_header(rows, _needed_names(options, max(map(len, rows))))
    at = next((at for at in full if has_columns(rows[at], wanted)), full[0])
    if not (wanted and has_columns(rows[at], wanted)):
        _refuse_data_as_header(rows[at], at + 1)
    return list(rows[at]), at + 1


def has_columns(row: Sequence[str], wanted: Sequence[str]) -> bool:
    names = ColumnNames(row)
    return all(name in names for name in wanted)


def refuse_totals_row(last: Chunk) -> None:
    """A last row that starts with a word such as "Total", unlike the rows before it, is no observation."""
    column = next(column for column in last.columns if column[-1].is_valid)
    word = column[-1].as_py().strip()
    if _TOTALS.fullmatch(word) and 0 < column.index(column[-1]).as_py() == len(column) - 1:
        raise ValueError(f"Row {last.rows[-1]} starts with {word!r}, so it seems to be a summary. Delete it.")


def _needed_names(options: ReadOptions, width: int) -> list[str]:
    """New rows may lack the last columns, such as the target, if those are not asked for."""
    names = list(options.names)
    return names[:width] if options.only_named and has_columns(names[:width], options.named_columns) else names


def _given_header(rows: Sequence[Sequence[str]], names: list[str]) -> tuple[list[str], int]:
    width = max(map(len, rows))
    if len(names) > width or any(any(row[len(names) :]) for row in rows):
        raise ValueError(f"{len(names)} column names were given, but the file has {width} columns.")
    keys = sorted(map(name_key, names))
    for at, row in enumerate(rows):
        if sorted(map(name_key, row[: len(names)])) == keys:
            return list(row), at + 1
    return names + [""] * (width - len(names)), 0


def _refuse_data_as_header(row: Sequence[str], number: int) -> None:
    numbers = [cell for cell in row if _NUMBER.fullmatch(cell)]
    counting = all(map(str.isdecimal, numbers)) and numbers == sorted(set(numbers), key=int)  # years, say
    if len(numbers) >= sum(map(bool, row)) / 2 and not counting:
        raise ValueError(
            f"Row {number} holds numbers such as {numbers[0]!r}, so the file seems to have no header. "
            "Give the column names with the option `names`."
        )
