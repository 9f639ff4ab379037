"""Write the example tables: `python datasets/make_examples.py`."""

from pathlib import Path

import numpy as np
import pandas as pd

from mtltoolbox import datasets

FOLDER = Path(__file__).parent / "examples"


def stores() -> pd.DataFrame:
    """A long regression table, with text task labels and a text column."""
    data = datasets.make_shared_mean(n_tasks=8, n_features=3, n_rows=30, noise=0.5)
    rng = np.random.default_rng(0)
    names = np.array(["Århus", "Bergen", "Cork", "Dijon", "Évora", "Gent", "Köln", "Málaga"])
    weather = rng.choice(["sun", "cloud", "rain"], len(data.y))
    level = rng.normal(1500, 100, len(names))[data.X["task"]]
    return pd.DataFrame(
        {
            "store": names[data.X["task"]],
            "price": (12 + 2 * data.X["x0"]).round(2),
            "visitors": (1200 + 200 * data.X["x1"]).round().astype(int),
            "temperature": (8 + 6 * data.X["x2"]).round(1),
            "weather": weather,
            "sales": (level + 100 * data.y - 120 * (weather == "rain")).round(2),
        }
    )


def clinics() -> pd.DataFrame:
    """A long classification table, with empty cells and task labels that look like numbers."""
    data = datasets.make_shared_mean(n_tasks=5, n_features=4, n_rows=60, kind="classification")
    features = data.X.drop(columns="task") * [10, 15, 4, 0.8] + [58, 130, 27, 5.5]
    features = features.set_axis(["age", "pressure", "bmi", "glucose"], axis=1).round(1).round({"age": 0})
    table = features.mask(np.random.default_rng(0).random(features.shape) < [0, 0.05, 0.05, 0.15])
    table.insert(0, "clinic", np.array(["007", "012", "031", "104", "220"])[data.X["task"]])
    return table.assign(readmitted=np.where(data.y > 0, "yes", "no"))


def assays() -> pd.DataFrame:
    """A wide table: four targets on shared features, with some unobserved."""
    coef = datasets.make_shared_support(3, n_tasks=4, n_features=8).truth.coef
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(80, 8))).add_prefix("x")
    Y = (X @ coef.T + rng.normal(scale=0.5, size=(80, 4))).set_axis(list("abcd"), axis=1).add_prefix("assay_")
    return X.join(Y.mask(rng.random(Y.shape) < 0.1)).round(3)


if __name__ == "__main__":
    for make in (stores, clinics, assays):
        make().to_csv(FOLDER / f"{make.__name__}.csv", index=False, float_format="%g", lineterminator="\n")
