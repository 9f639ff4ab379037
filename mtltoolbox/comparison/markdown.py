"""A comparison in GitHub's Markdown."""

import re

from mtltoolbox.comparison.table import HEADINGS, Row, Table
from mtltoolbox.text import one_line

#: Signs that are markup anywhere, an underscore that is not inside a word, and what would open a list.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+]|(?<=\d)[.)](?= )")


def markdown(table: Table) -> str:
    rule = [":--", *["--:"] * (len(HEADINGS) - 1)]
    lines = [f"| {' | '.join(cells)} |" for cells in (list(map(_escape, HEADINGS)), rule, *map(_cells, table.rows))]
    notes = [f"- {_escape(note)}" for note in table.notes]
    blocks = [_escape(table.title), "\n".join(lines), _escape(table.verdict), "\n".join(notes)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _cells(row: Row) -> list[str]:
    score, *others = row.cells
    return [_escape(row.method), f"**{score}**" if row.is_best else score, *others]


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
