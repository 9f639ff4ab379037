"""Tables in files: CSV and its kin, Parquet, Excel and MATLAB."""

from mtltoolbox.data.files.atomic import atomic_write
from mtltoolbox.data.files.matlab import TaskArrays
from mtltoolbox.data.files.names import match_column
from mtltoolbox.data.files.options import ReadOptions
from mtltoolbox.data.files.reading import is_large, read_chunks, read_table, task_column
from mtltoolbox.data.files.writing import write_table

__all__ = [
    "ReadOptions",
    "TaskArrays",
    "atomic_write",
    "is_large",
    "match_column",
    "read_chunks",
    "read_table",
    "task_column",
    "write_table",
]
