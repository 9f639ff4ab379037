"""The named methods. A docstring opens with the formula, then gives the assumption and the source."""
