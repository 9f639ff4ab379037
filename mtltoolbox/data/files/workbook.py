"""Excel and OpenDocument workbooks."""

import datetime
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError

from mtltoolbox.data.files.chunk import Chunk
from mtltoolbox.data.files.layout import HEADER_ROWS, find_header, has_columns
from mtltoolbox.data.files.limits import MAX_WORKBOOK_BYTES, check_limit
from mtltoolbox.data.files.names import name_key
from mtltoolbox.data.files.options import ReadOptions


def read_workbook(path: Path, options: ReadOptions) -> Iterator[Chunk]:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            check_limit(unpacked, MAX_WORKBOOK_BYTES, "unpacked bytes", "Save the sheet as CSV.")
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        rows = _cells(book, _choose_sheet(book, options), options)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"The workbook is damaged, or locked by a password: {error}") from error
    names, start = find_header(rows, options)
    columns = [pa.array([cell or None for cell in cells], pa.string()) for cells in zip(*rows[start:], strict=True)]
    yield Chunk(names, columns, np.arange(start, len(rows)) + 1, options.decimal)


def _choose_sheet(book: CalamineWorkbook, options: ReadOptions) -> str:
    """The sheet that was asked for, or the only one with the wanted columns."""
    sheets = book.sheet_names
    if options.sheet is not None:
        sheets = [sheet for sheet in sheets if name_key(sheet) == name_key(options.sheet)]
    elif len(sheets) > 1:
        heads = {sheet: _cells(book, sheet, options, HEADER_ROWS) for sheet in sheets}
        used = [sheet for sheet in sheets if any(map(any, heads[sheet]))]
        sheets = [s for s in used if any(has_columns(row, options.named_columns) for row in heads[s])] or used
    if len(sheets) != 1:
        raise ValueError(f"Choose one of the sheets {book.sheet_names} with the option `sheet`.")
    return sheets[0]


def _cells(book: CalamineWorkbook, sheet: str, options: ReadOptions, limit: int | None = None) -> list[list[str]]:
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
    rows = cells.to_python(skip_empty_area=False, nrows=limit, preserve_errors=True)
    return [[_as_text(cell, options.decimal or ".") for cell in row] for row in rows]


def _as_text(cell: object, decimal: str) -> str:
    """The cell as a CSV file would hold it, so that both follow one set of rules."""
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.datetime) else str(cell)
