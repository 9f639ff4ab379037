"""Convex functions with an exact prox, from which the methods are composed."""
