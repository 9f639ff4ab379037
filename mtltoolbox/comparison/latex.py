"""A comparison as a LaTeX table, for the booktabs package."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from mtltoolbox.comparison.table import HEADINGS, Row, Table
from mtltoolbox.text import one_line

_SMALL_GREEK = "αβγδεζηθικλμνξπρστυφχψω"
_CAPITAL_GREEK = "ΓΔΘΛΞΠΣΥΦΨΩ"


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return name.capitalize() if letter.isupper() else name


_MATH = {letter: _greek_command(letter) for letter in _SMALL_GREEK + _CAPITAL_GREEK}
_MATH |= {"ℓ": "ell", "∞": "infty", "≤": "leq", "≥": "geq", "≈": "approx"}
_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    # Bare, these would be read as an option of the line break before them.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {char: rf"\ensuremath{{\{name}}}" for char, name in _MATH.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "−": "$-$",
    }
)


def latex(table: Table, sections: Mapping[str, Sequence[str]] | None, caption: str | None, label: str | None) -> str:
    unconverged = r" $^\dagger$Not every fit converged." * any(row.is_unconverged for row in table.rows)
    headings = [r"\shortstack[r]{" + r"\\".join(map(_escape, each.split("\n"))) + "}" for each in HEADINGS[1:]]
    lines = [
        r"% Needs \usepackage{booktabs}.",
        *(f"% {one_line(note)}" for note in table.notes),
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_escape(f'{table.title} {table.verdict}') if caption is None else caption}{unconverged}}}",
        *([rf"\label{{{label}}}"] if label else []),
        r"\smallskip",
        rf"\begin{{tabular}}{{@{{}}l{'r' * len(headings)}@{{}}}}",
        r"\toprule",
        _line([HEADINGS[0], *headings]),
    ]
    for heading, rows in table.sections(sections):
        lines.append(r"\midrule")
        if heading:
            lines.append(_line([rf"\multicolumn{{{len(HEADINGS)}}}{{@{{}}l}}{{\emph{{{_escape(heading)}}}}}"]))
        lines.extend(map(_row, rows))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _row(row: Row) -> str:
    score, *others = (re.sub(r"(?<!e)[-+]", r"$\g<0>$", cell).replace("%", r"\%") for cell in row.cells)
    method = _escape(row.method) + r"$^\dagger$" * row.is_unconverged
    return _line([method, rf"\textbf{{{score}}}" if row.is_best else score, *others])


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_ESCAPES))
