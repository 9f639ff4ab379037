"""From a chunk's columns to the user's: their names, roles and missing-value codes."""

import warnings
from collections import Counter

import pyarrow as pa

from mtltoolbox.data.files.categories import as_label
from mtltoolbox.data.files.chunk import Chunk
from mtltoolbox.data.files.columns import ColumnReader, Role, Values
from mtltoolbox.data.files.names import ColumnNames
from mtltoolbox.data.files.options import ReadOptions


class Schema:
    """The columns of the first chunk, which all later chunks and files must have too, in any order."""

    def __init__(self, first: Chunk, options: ReadOptions) -> None:
        columns = _named_columns(first)
        names = ColumnNames(columns)
        spelling = {names.match(name): name for name in options.named_columns}
        roles: dict[str, Role] = {}
        roles |= {names.match(name): "numeric" for name in options.numeric}
        roles |= {names.match(name): "categorical" for name in options.categorical}
        roles |= {names.match(name): "label" for name in options.label_columns}
        missing: dict[str | None, list[str]] = {None: []}
        for entry in options.missing:
            name, _, code = entry.rpartition("=")
            missing.setdefault(names.match(name) if name else None, []).append(code.strip())
        dropped = {names.match(name) for name in options.drop}
        self._dropped = ColumnNames(dropped)
        self._readers = {
            name: ColumnReader(
                spelling.get(name, name), roles.get(name), missing[None] + missing.get(name, [])
            )
            for name in columns
            if name not in dropped
        }
        self._kept = ColumnNames(self._readers)

    def read(self, chunk: Chunk) -> dict[str, Values]:
        columns = _named_columns(chunk)
        if extra := [name for name in columns if name not in self._kept and name not in self._dropped]:
            raise ValueError(
                f"The columns {extra[:10]} are not in the first file. All files need the same ones."
            )
        names = ColumnNames(columns)
        return {
            reader.name: reader.read(columns[names.match(name)], chunk)
            for name, reader in self._readers.items()
        }


def _named_columns(chunk: Chunk) -> dict[str, pa.Array]:
    """Without the unnamed columns that programs add: empty ones, and row numbers in front."""
    names = list(map(as_label, chunk.names))
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"More than one column is named {repeated[0]!r}. Rename or delete all but one.")
    for position, (name, cells) in enumerate(zip(names, chunk.columns, strict=True), 1):
        if not name and any(cell and cell.strip() for cell in cells.unique().cast(pa.string()).to_pylist()):
            if position > 1:
                raise ValueError(f"Column {position} has values but no name. Name or delete it.")
            warnings.warn("The first column has no name, so it is left out as row names.", stacklevel=2)
    return {name: cells for name, cells in zip(names, chunk.columns, strict=True) if name}
