"""A comparison as HTML: a fragment for notebooks, and a whole page."""

from base64 import b64encode
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from mtltoolbox.comparison.table import HEADINGS, Table
from mtltoolbox.text import printable


@dataclass(frozen=True)
class Picture:
    title: str
    #: How to read it or, if there is no `svg`, why there is none.
    caption: str
    svg: bytes = b""

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg).decode()}"


def fragment(table: Table) -> str:
    return _render("table.html", table=table)


def page(table: Table, sections: dict[str, list[Picture]]) -> str:
    return _render("report.html", table=table, sections=sections)


def _render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("mtltoolbox.comparison"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    return environment.get_template(template).render(headings=HEADINGS, **values) + "\n"
