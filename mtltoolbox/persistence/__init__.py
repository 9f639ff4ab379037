"""Model files: a zip of arrays and JSON, which opens without running or importing anything that it names."""

from mtltoolbox.persistence.archive import ModelFile, ModelFileError, load, read_model_file, save
from mtltoolbox.persistence.classes import Absent

__all__ = ["Absent", "ModelFile", "ModelFileError", "load", "read_model_file", "save"]
