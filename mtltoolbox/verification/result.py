"""What `verify` found."""

import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mtltoolbox.plain import plain_data

_FORMATS = {
    "alpha": "{:.4g}",
    "objective": "{:.9g}",
    "reference": "{:.9g}",
    "difference": "{:+.1e}",
    "distance": "{:.1e}",
    "gap": "{:.1e}",
    "time": "{:.3f}",
    "reference_time": "{:.3f}",
}


@dataclass(frozen=True, eq=False, repr=False)
class Verification:
    """Fits along a path beside cvxpy's. Printing it gives the whole report."""

    title: str
    #: A row for each alpha, the model's own first; for a non-convex method, a row for each alpha and step.
    table: pd.DataFrame
    #: What is wrong, the likely cause first.
    failures: list[str]
    #: The limits of what was shown.
    notes: list[str]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def objective(self) -> float:
        """The objective at the model's own alpha, on the scale of `solution_.objective`."""
        return float(self.table["objective"].iloc[0])

    @property
    def reference_objective(self) -> float:
        """cvxpy's optimum there."""
        return float(self.table["reference"].iloc[0])

    def to_dict(self) -> dict[str, Any]:
        """As JSON can hold it."""
        summary = {name: getattr(self, name) for name in ("passed", "objective", "reference_objective")}
        return plain_data(
            summary | {"table": self.table.to_dict("records"), "failures": self.failures, "notes": self.notes}
        )

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        table = self.table.to_string(
            index=False, na_rep="-", formatters={name: form.format for name, form in _FORMATS.items()}
        )
        remarks = [textwrap.fill(remark, 110, subsequent_indent="  ") for remark in self.failures + self.notes]
        return "\n".join([f"{'PASSED' if self.passed else 'FAILED'}: {self.title}", "", table, "", *remarks]).rstrip()
