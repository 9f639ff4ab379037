"""A comparison as a table for the terminal."""

import io

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text


def render(title: str, summary: pd.DataFrame, remarks: list[str]) -> RenderableType:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("method", overflow="fold")
    for heading in ("score", "from\nbest", "95% interval", "tasks worse\nthan alone", "fit (s)"):
        table.add_column(heading, justify="right", overflow="fold")
    # Four figures of the best score, whatever its units.
    size = abs(summary["score"].iloc[0]) or 1.0
    figure = f".{max(0, 3 - int(np.floor(np.log10(size))))}f" if 1e-4 <= size < 1e9 else ".3e"
    for rank, (label, row) in enumerate(summary.iterrows()):
        cells = _cells(row, figure, is_best=rank == 0) if row["status"] == "ok" else ["", "", row["status"]]
        table.add_row(_literal(str(label)), *cells, style="" if rank else "bold")
    return Group(_literal(title), "", table, "", *map(_literal, remarks))


def as_text(renderable: RenderableType) -> str:
    page = io.StringIO()
    Console(file=page, width=100, force_terminal=False, force_jupyter=False).print(renderable)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _cells(row: pd.Series, figure: str, is_best: bool) -> list[str]:
    low, high, worse = row["difference_low"], row["difference_high"], row["worse_than_independent"]
    return [
        f"{row['score']:{figure}}",
        "" if is_best else f"{row['difference']:+{figure}}",
        "" if is_best or np.isnan(low) else f"{low:+{figure}} to {high:+{figure}}",
        "" if np.isnan(worse) else f"{worse:.0%}",
        f"{row['fit_time']:.2f}",
    ]


def _literal(text: str) -> Text:
    """Text in which neither markup nor an escape sequence acts."""
    return Text("".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text))
