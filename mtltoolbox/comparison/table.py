"""A comparison's figures as the text of a table's cells, the same in every format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mtltoolbox.errors import suggest
from mtltoolbox.text import four_figures

#: A line break marks where a narrow table may fold a heading.
HEADINGS = ("method", "score", "std.\nerror", "from\nbest", "95% interval", "tasks worse\nthan alone", "fit (s)")


@dataclass(frozen=True)
class Row:
    method: str
    #: One for each heading after the first.
    cells: list[str]
    is_best: bool
    is_unconverged: bool


@dataclass(frozen=True)
class Table:
    title: str
    metric: str
    summary: pd.DataFrame
    verdict: str
    notes: list[str]

    @property
    def rows(self) -> list[Row]:
        figure = four_figures(self.summary["score"].iloc[0])
        return [
            Row(str(label), _cells(row, figure, rank == 0), rank == 0, row["status"] == "ok" and not row["converged"])
            for rank, (label, row) in enumerate(self.summary.iterrows())
        ]

    def sections(self, members: Mapping[str, Sequence[str]] | None) -> list[tuple[str, list[Row]]]:
        """The rows under each heading, the best first. Methods that no heading names come last, under none."""
        rows = self.rows
        known = [row.method for row in rows]
        named = {heading: [each] if isinstance(each, str) else list(each) for heading, each in (members or {}).items()}
        placed = [method for methods in named.values() for method in methods]
        for method in placed:
            if method not in known:
                raise ValueError(f"sections names {method!r}, which was not compared. {suggest(method, known)}")
        listed = [*named.items(), ("", [method for method in known if method not in placed])]
        return [(str(head), [row for row in rows if row.method in methods]) for head, methods in listed if methods]


def _cells(row: pd.Series, figure: str, is_best: bool) -> list[str]:
    if row["status"] != "ok":
        return ["", "", "", row["status"], "", ""]
    low, high = _number(row["difference_low"], f"+{figure}"), _number(row["difference_high"], f"+{figure}")
    return [
        _number(row["score"], figure),
        _number(row["std_error"], figure),
        "" if is_best else _number(row["difference"], f"+{figure}"),
        "" if is_best or not low else f"{low} to {high}",
        _number(row["worse_than_independent"], ".0%"),
        _number(row["fit_time"], ".2f"),
    ]


def _number(value: float, form: str) -> str:
    return "" if np.isnan(value) else format(value, form)
