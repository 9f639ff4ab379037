"""Estimators that are more than a regularizer."""

BUILTIN: dict[str, type] = {}
