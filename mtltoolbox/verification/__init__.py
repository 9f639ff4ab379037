"""Evidence that a method is right: fits against cvxpy, and components against their own formulas."""

from mtltoolbox.verification.result import Verification
from mtltoolbox.verification.verifying import verify

__all__ = ["Verification", "verify"]
