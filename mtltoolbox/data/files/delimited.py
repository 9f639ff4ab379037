"""CSV and its kin."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from mtltoolbox.data.files.chunk import Chunk
from mtltoolbox.data.files.layout import HEADER_ROWS, find_header
from mtltoolbox.data.files.limits import MAX_LINE_BYTES
from mtltoolbox.data.files.numbers import find_decimal_mark
from mtltoolbox.data.files.options import ReadOptions

_DECIMAL_ROWS = 1000


def read_delimited(path: Path, options: ReadOptions) -> Iterator[Chunk]:
    try:
        lines = _first_lines(path, options.encoding)
        delimiter = options.delimiter or _find_delimiter(lines[:HEADER_ROWS])
        records = csv.reader(lines, delimiter=delimiter)
        sample = [(row, records.line_num) for row in records]
        rows = [row for row, _ in sample]
        names, start = find_header(rows, options)
        decimal = options.decimal or find_decimal_mark(rows[start:], delimiter)
        if start < len(rows):
            skipped_lines = sample[start - 1][1] if start else 0
            body = _Body(len(names), delimiter, skipped_lines)
            for columns, numbers in body.read(path, options.encoding):
                yield Chunk(names, columns, numbers, decimal)
    except (UnicodeError, pa.ArrowInvalid, csv.Error) as error:
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise ValueError(
                f"The file is not {options.encoding} text. Save it as UTF-8, or set the option `encoding`: "
                "Excel on Windows writes cp1252 for CSV, and utf-16 for Unicode text."
            ) from error
        raise ValueError(f"The file is not a table, or a quote in it is not closed: {error}") from error


def _first_lines(path: Path, encoding: str) -> list[str]:
    with io.TextIOWrapper(pa.input_stream(path), encoding, newline="") as file:
        text = file.read(MAX_LINE_BYTES).removeprefix("\ufeff")
        cut_short = bool(file.read(1))
    lines = list(islice(io.StringIO(text, newline=""), _DECIMAL_ROWS))
    if cut_short and len(lines) == 1:
        raise ValueError(f"The first line is longer than the limit of {MAX_LINE_BYTES:,} bytes.")
    return lines[:-1] if cut_short else lines


def _find_delimiter(lines: list[str]) -> str:
    """The one that cuts most lines into equally many cells. A comma may be decimal, so it loses ties."""

    def agreeing_lines(delimiter: str) -> int:
        try:
            widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1)
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    best = max("\t;|,", key=agreeing_lines)
    return " " if agreeing_lines(" ") > 2 * agreeing_lines(best) else best


class _Body:
    """The rows below the header, as text, each checked to have the header's width."""

    def __init__(self, width: int, delimiter: str, skipped_lines: int) -> None:
        self.width, self.delimiter, self.skipped_lines = width, delimiter, skipped_lines
        self.blank_rows: list[int] = []
        self.ragged: arrow_csv.InvalidRow | None = None

    def read(self, path: Path, encoding: str) -> Iterator[tuple[list[pa.Array], np.ndarray]]:
        first = self.skipped_lines + 1
        try:
            with self._open(path, encoding) as reader:
                for batch in reader:
                    numbers = np.arange(first, first := first + len(batch))
                    blank = np.array(self.blank_rows)
                    numbers += np.searchsorted(blank - np.arange(len(blank)), numbers, side="right")
                    for column in batch.columns:
                        self._refuse_swallowed_rows(column, numbers)
                    yield batch.columns, numbers
        except pa.ArrowInvalid:
            if (row := self.ragged) is None:
                raise
            raise ValueError(
                f"Row {row.number} has {row.actual_columns} cells where {self.width} are expected, with "
                f"{self.delimiter!r} between cells: {row.text[:80]!r}. Correct or delete the row, or set the "
                "option `delimiter`."
            ) from None

    def _open(self, path: Path, encoding: str) -> arrow_csv.CSVStreamingReader:
        names = list(map(str, range(self.width)))
        return arrow_csv.open_csv(
            path,
            arrow_csv.ReadOptions(
                column_names=names,
                skip_rows=self.skipped_lines,
                encoding=encoding,
                block_size=MAX_LINE_BYTES,
                use_threads=False,  # with threads, rows have no numbers
            ),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=self._on_ragged_row,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )

    def _on_ragged_row(self, row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(" \t\x1a" + self.delimiter):
            self.ragged = row
            return "error"
        self.blank_rows.append(row.number)
        return "skip"

    def _refuse_swallowed_rows(self, column: pa.Array, numbers: np.ndarray) -> None:
        """An unclosed quote makes one cell of the rows that follow it."""
        text = column.buffers()[2].to_pybytes()
        if b"\n" in text or b"\r" in text:
            holds_a_row = pc.greater_equal(pc.count_substring(column, self.delimiter), max(self.width - 1, 1))
            at = pc.index(pc.and_(holds_a_row, pc.match_substring_regex(column, "[\r\n]")), True).as_py()
            if at >= 0:
                raise ValueError(f'A quote (") in row {numbers[at]} seems not to be closed. Close or delete it.')
