"""The input edge: data in any layout becomes `TaskData`, and a `Schema` treats new rows the same way."""

from mtltoolbox.data.inputs.cells import InputWarning
from mtltoolbox.data.inputs.columns import Columns
from mtltoolbox.data.inputs.layouts import InputRows
from mtltoolbox.data.inputs.reading import read
from mtltoolbox.data.inputs.schema import Encoded, Schema

__all__ = ["Columns", "Encoded", "InputRows", "InputWarning", "Schema", "read"]
