"""A comparison as a table for the terminal."""

import io

import rich.table
from rich import box
from rich.console import Console, Group, RenderableType
from rich.text import Text

from mtltoolbox.comparison.table import HEADINGS, Table
from mtltoolbox.text import printable


def render(table: Table) -> RenderableType:
    """Without the standard error, so that it fits 80 columns."""
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    method, score, _, *others = HEADINGS
    grid.add_column(method, overflow="fold")
    for heading in (score, *others):
        grid.add_column(heading, justify="right", overflow="fold")
    for row in table.rows:
        score, _, *others = row.cells
        grid.add_row(_literal(row.method), score, *others, style="bold" if row.is_best else "")
    return Group(_literal(table.title), "", grid, "", *map(_literal, [table.verdict, *table.notes]))


def as_text(renderable: RenderableType) -> str:
    page = io.StringIO()
    Console(file=page, width=100, force_terminal=False, force_jupyter=False).print(renderable)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _literal(text: str) -> Text:
    """Text in which neither markup nor an escape sequence acts."""
    return Text(printable(text))
