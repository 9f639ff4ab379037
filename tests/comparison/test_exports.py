import base64
import io
import re
import shutil
import subprocess
import sys
from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold

import mtltoolbox as mtl

RANDOM = np.random.default_rng(0)
TASK = np.repeat(np.arange(4), 30)
VALUES = RANDOM.normal(size=(120, 3))
Y = (VALUES * (1 + RANDOM.normal(size=(4, 3)))[TASK]).sum(axis=1) + 0.3 * RANDOM.normal(size=120)
X = pd.DataFrame(VALUES, columns=["$a^$", "<b>", "c"]).assign(site=TASK)
FIXED = {"task": "site", "alpha": 0.01, "intercept_pooling": 0}
LABELS = ["=1+1", "<script>x</script>", "[a]|*b*", r"50% & $_#{}~^\x", 'λ ≤ 1 "é"--', "two\nlines"]


class FailsOnAllRows(LinearRegression):
    def fit(self, X, y):
        if len(X) == 120:
            raise RuntimeError("no <room>")
        return super().fit(X, y)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    @property
    def pictures(self):
        return {attributes["alt"]: attributes["src"] for tag, attributes in self.tags if tag == "img"}


@cache
def ten_methods():
    """On supplied splits, with rows grouped by subject; one of the ten does not apply."""
    subject = np.arange(120) // 3
    methods = {label: Ridge(10.0**power) for power, label in enumerate(LABELS)}
    methods |= {"facets": "oscar_mtl:n_facets=2,lambda2=0.5", "<i>wrong": LogisticRegression()}
    splits = list(GroupKFold(3).split(X, groups=subject))
    return mtl.compare(methods, X, Y, splits=splits, groups=subject, **FIXED)


def test_report_is_self_contained_and_labels_stay_text(tmp_path):
    result = ten_methods()
    text = result.to_html(tmp_path / "report.html")
    page = Page(text)
    assert (tmp_path / "report.html").read_text("utf-8") == text
    assert not {"script", "i", "link", "a"} & {tag for tag, _ in page.tags}
    assert all(words in page.text for words in [*LABELS, result.verdict, *result.notes, "It is not a regressor"])
    assert {"Distance from the best", "Coefficients", "Facets", "Task groups"} <= page.pictures.keys()
    for address in page.pictures.values():
        picture = base64.b64decode(address.removeprefix("data:image/svg+xml;base64,"))
        assert b"<svg" in picture
        assert b"<script" not in picture


def test_report_needs_no_pyplot_and_importing_needs_no_matplotlib():
    code = """
import sys, numpy as np, mtltoolbox as mtl
X = np.random.default_rng(0).normal(size=(30, 2))
result = mtl.compare([], X, X @ [[1, 2], [3, -1]], n_splits=2, cv=2)
result.to_latex(), result._repr_html_()
assert "matplotlib" not in sys.modules
assert 'alt="Path"' in result.to_html()
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_failed_refit_keeps_the_table():
    result = mtl.compare({"fragile": FailsOnAllRows()}, X, VALUES[:, 0], n_splits=2, **FIXED)
    page = Page(result.to_html())
    assert result.best_method == "fragile"
    assert "RuntimeError: no <room>" in page.text
    assert result.verdict in page.text


def test_report_of_many_classes_has_a_picture_for_each():
    labels = np.array(["low", "middle", "high"])[np.digitize(Y, [-1, 1])]
    pictures = Page(mtl.compare([], X, labels, n_splits=2, **FIXED).to_html()).pictures
    assert {f"Coefficients, {name} against the rest" for name in labels} <= pictures.keys()


def test_notebook_table():
    page = Page(ten_methods()._repr_html_())
    tags = [tag for tag, _ in page.tags]
    assert tags.count("tr") == 11
    assert "script" not in tags
    assert LABELS[1] in page.text


def test_csv_keeps_every_figure_and_runs_no_formula():
    summary = ten_methods().summary()
    table = pd.read_csv(io.StringIO(ten_methods().to_csv()), index_col="method")
    assert table.index.tolist() == [f"'{label}" if label == "=1+1" else label for label in summary.index]
    numbers = summary.select_dtypes(float)
    assert_allclose(table[numbers.columns], numbers, rtol=1e-12)


def test_markdown_renders_every_label_as_it_is():
    markdown_it = pytest.importorskip("markdown_it")
    page = Page(markdown_it.MarkdownIt().enable("table").render(ten_methods().to_markdown()))
    tags = [tag for tag, _ in page.tags]
    assert tags.count("td") == 70
    assert not {"script", "em", "i", "a"} & set(tags)
    assert all(label.replace("\n", " ") in page.text for label in LABELS)


def test_latex_sections():
    text = ten_methods().to_latex(sections={"Baselines": ["pooled_slopes", "independent"]}, label="tab:a_b")
    blocks = text.split(r"\midrule")
    assert [block.count(r" \\" + "\n") for block in blocks] == [1, 3, 8]
    assert blocks[1].index("independent") < blocks[1].index(r"pooled\_slopes")
    assert r"50\% \& \$\_\#\{\}\textasciitilde{}" in blocks[2]
    assert r"\label{tab:a_b}" in text
    with pytest.raises(ValueError, match="Did you mean 'independent'"):
        ten_methods().to_latex(sections={"Baselines": ["independant"]})


@pytest.mark.skipif(
    not shutil.which("pdflatex") or subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode,
    reason="needs pdflatex with booktabs",
)
def test_latex_compiles(tmp_path):
    ten_methods().to_latex(tmp_path / "table.tex", sections={"[Odd] & more": LABELS})
    (tmp_path / "main.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    run = subprocess.run(["pdflatex", "-halt-on-error", "main"], cwd=tmp_path, capture_output=True, input=b"")
    assert re.search(rb"Output written on main.pdf \(1 page", run.stdout), run.stdout.decode(errors="replace")
