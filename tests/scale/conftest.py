import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """A feature near 1e9, weights, holes, and a task and a category that only the last rows have."""
    random, n = np.random.default_rng(0), 900
    X = random.normal(size=(n, 3))
    site = random.integers(0, 5, n)
    site[-60:] = 5
    colour = random.choice(["red", "green"], n, p=[0.6, 0.4]).astype(object)
    colour[-200::3] = "blue"
    signal = (X * (1 + 0.5 * random.normal(size=(6, 3)))[site]).sum(axis=1) + 0.3 * site + (colour == "red")
    frame = pd.DataFrame(
        {
            "a": X[:, 0],
            "site": np.array(["u", "c", "x", "d", "m", "b"])[site],
            "colour": colour,
            "big": X[:, 1] + 1e9,
            "holed": np.where(site == 2, np.nan, X[:, 2] + 50),
            "flag": random.random(n) < 0.3,
            "constant": 0.1,
            "y": signal + random.normal(size=n),
            "w": random.choice([0, 0.5, 1, 3], n),
        }
    )
    frame.loc[:149, ["colour", "holed"]] = np.nan
    frame.loc[::17, "y"] = np.nan
    return frame
