"""Fits to more rows than memory holds: summaries of chunks, and rows that stay on Dask workers."""

from mtltoolbox.scale.summaries import Summaries
from mtltoolbox.scale.summarizing import summarize
from mtltoolbox.scale.sums import TooLarge

__all__ = ["Summaries", "TooLarge", "summarize"]
