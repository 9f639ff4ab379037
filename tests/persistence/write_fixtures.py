"""Write the fixtures that are missing: `python tests/persistence/write_fixtures.py`.

A fixture is a model file as a release wrote it, with that release's predictions for `rows.csv`. Later releases must
open it and predict the same, so one that has been released is never written again.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import mtltoolbox as mtl
from mtltoolbox.persistence.archive import VERSION

FOLDER = Path(__file__).parent / "fixtures"
ROWS = FOLDER / "rows.csv"
#: One for each form of regularizer and each kind of structure.
METHODS = ["mean", "l21", "mtrl", "dirty", "gmtl", "oscar_mtl"]
#: What some methods cannot do without.
NEEDS = {
    "graph": {"edges": [("north", "south")]},
    "graph_fused": {"edges": [("north", "south")]},
    "tree": {"tree": [["north", "south"], "west"]},
    "prior": {"coef": np.ones(4)},
    "imsf": {"sources": [["a"], ["b", "colour"]]},
}


def make_rows():
    random = np.random.default_rng(0)
    site = np.repeat([0, 1, 2], 16)
    x = random.normal(size=(48, 2)).round(2)
    y = (x * (1 + 0.4 * random.normal(size=(3, 2)))[site]).sum(axis=1) + 0.3 * random.normal(size=48)
    rows = pd.DataFrame(x, columns=["a", "b"]).assign(site=np.array(["north", "south", "west"])[site], y=y.round(2))
    rows.loc[[3, 20], "a"] = np.nan
    return rows.assign(colour=random.choice(["red", "blue"], 48))


def estimators():
    shared = {"task": "site", "columns": mtl.Columns(drop="y", impute=True)}
    for method in METHODS:
        yield method, mtl.MultiTaskRegressor(method, alpha=0.05, cv=2, **shared), 0
    yield "two_classes", mtl.MultiTaskClassifier("l21", alpha=0.05, cv=2, **shared), 2
    yield "three_classes", mtl.MultiTaskClassifier("l21", alpha=0.05, cv=2, **shared), 3
    for name in (entry.name for entry in mtl.registry.entries("model") if entry.origin == "mtltoolbox"):
        yield name, mtl.get_model(name, **shared, **NEEDS.get(name, {})), 0


def answers(model, rows):
    return model.predict_proba(rows) if hasattr(model, "predict_proba") else model.predict(rows)


def main():
    if not ROWS.exists():
        make_rows().to_csv(ROWS, index=False)
    rows = pd.read_csv(ROWS)
    for name, model, n_classes in estimators():
        path = FOLDER / f"{name}-v{VERSION}.mtl"
        if not path.exists():
            model.fit(rows, pd.qcut(rows["y"], n_classes, list("abc"[:n_classes])) if n_classes else rows["y"])
            np.savetxt(path.with_suffix(".txt"), answers(model, rows), fmt="%.15g")
            mtl.save(model, path)
            print(f"Wrote {path}")


if __name__ == "__main__":
    main()
