"""Write the tables of methods.md from the registry: `python docs/catalogue.py`. MkDocs also runs it as a hook."""

import inspect
import re
from pathlib import Path

import mtltoolbox as mtl

PAGE = Path(__file__).with_name("methods.md")
MARK = "<!-- The rest is written by docs/catalogue.py. -->"
ESTIMATOR_PARAMETERS = set(mtl.MultiTaskRegressor().get_params())


def refreshed(page):
    sections = [page.partition(MARK)[0] + MARK]
    for kind, title in {"regularizer": "Regularizers", "model": "Models", "loss": "Losses"}.items():
        rows = [row(entry) for entry in mtl.registry.entries(kind) if entry.origin == "mtltoolbox"]
        header = ["| name | formula, assumption and source | parameters |", "|---|---|---|"]
        sections += [f"## {title}", "\n".join(header + rows)]
    return "\n\n".join(sections) + "\n"


def row(entry):
    formula, *notes = (escaped(part) for part in inspect.getdoc(entry.factory).split("\n\n"))
    if entry.kind != "loss":
        notes.append("`structure_`: " + ", ".join(f"`{key}`" for key in structure(entry)))
    own = {name: default for name, default in entry.parameters.items() if name not in ESTIMATOR_PARAMETERS}
    parameters = "<br>".join(f"`{name}={default!r}`" for name, default in own.items())
    return f"| `{entry.name}` | **{formula}**<br>{'<br>'.join(notes)} | {parameters} |"


def structure(entry):
    """What a small fit reports."""
    if entry.name == "imsf":
        data = mtl.datasets.make_missing_sources()
        return entry.factory(sources=data.truth.sources, alpha=0.05).fit(data.X, data.y).structure_
    if entry.kind == "model":
        model = entry.factory(**{"members": ["mean", "l21"]} if entry.name == "blend" else {})
    else:
        regularizer = entry.factory()
        untuned = {name: values[0] for name, values in regularizer.grid(5, 4).items() if entry.parameters[name] == "cv"}
        model = mtl.MultiTaskRegressor(regularizer.set_params(**untuned), alpha=0.05, intercept_pooling=0)
    data = mtl.datasets.make_low_rank(n_tasks=4, n_features=5, n_rows=12)
    return model.set_params(task=data.task).fit(data.X, data.y).structure_


def escaped(text):
    """One line, in which the signs of a formula are not Markdown. Code spans are left alone."""
    return re.sub(r"(`.*?`)|([*_|\[\]])", lambda found: found[1] or "\\" + found[2], " ".join(text.split()))


def on_page_markdown(markdown, page, **_):
    return refreshed(markdown) if page.file.src_uri == PAGE.name else markdown


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text("utf-8")), "utf-8")
