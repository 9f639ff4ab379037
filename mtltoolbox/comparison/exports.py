"""The forms in which a comparison is shown and saved."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from rich.console import RenderableType

from mtltoolbox.comparison import html, terminal
from mtltoolbox.comparison.latex import latex
from mtltoolbox.comparison.markdown import markdown
from mtltoolbox.comparison.table import Table
from mtltoolbox.data.files.atomic import atomic_write
from mtltoolbox.data.files.writing import csv_text

Destination = str | os.PathLike[str] | None


class Exports(ABC):
    """Each export returns its text and, if given a path, writes it there atomically in UTF-8."""

    @abstractmethod
    def _table(self) -> Table: ...

    @abstractmethod
    def _report(self) -> str: ...

    def to_html(self, path: Destination = None) -> str:
        """One self-contained page with the table and pictures. It refits the winner and any OSCAR-MTL."""
        return _saved(self._report(), path)

    def to_csv(self, path: Destination = None) -> str:
        """`summary()` at full precision, with the metric's name. Labels stay text in a spreadsheet."""
        table = self._table()
        frame = table.summary.reset_index()
        frame.insert(1, "metric", table.metric)
        return _saved(csv_text(frame), path)

    def to_markdown(self, path: Destination = None) -> str:
        """The table, the verdict and the notes."""
        return _saved(markdown(self._table()), path)

    def to_latex(
        self,
        path: Destination = None,
        *,
        sections: Mapping[str, Sequence[str]] | None = None,
        caption: str | None = None,
        label: str | None = None,
    ) -> str:
        """A `table` environment for the booktabs package.

        sections: the methods under each heading. Those left out come last.
        caption, label: LaTeX, used as they are. The default caption gives the metric and the verdict.
        """
        return _saved(latex(self._table(), sections, caption, label), path)

    def _repr_html_(self) -> str:
        return html.fragment(self._table())

    def __rich__(self) -> RenderableType:
        return terminal.render(self._table())

    def __repr__(self) -> str:
        return terminal.as_text(self.__rich__())


def _saved(text: str, path: Destination) -> str:
    if path is not None:
        with atomic_write(path) as file:
            file.write(text.encode())
    return text
