"""Paths, folds, metrics and the search for alpha and shape."""
