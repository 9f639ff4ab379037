"""Multi-task learning by structural regularization."""
