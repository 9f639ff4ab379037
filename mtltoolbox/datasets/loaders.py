"""The public data sets of the multi-task literature, without their constant columns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import arff, loadmat
from sklearn.preprocessing import normalize

from mtltoolbox.data.arrays import Array
from mtltoolbox.datasets.dataset import Dataset
from mtltoolbox.datasets.download import fetch

SCHOOL_FEATURES = (
    *("year_1985", "year_1986", "year_1987", "percent_free_meals", "percent_band_1", "female", "male"),
    *("band_3", "band_1", "band_2", "british_irish", "african", "arab", "bangladeshi", "caribbean", "greek"),
    *("indian", "pakistani", "south_east_asian", "turkish", "other_ethnic_group"),
    *("mixed_school", "boys_school", "girls_school", "maintained", "church_of_england", "roman_catholic"),
)
COMPUTER_FEATURES = (
    *("hot_line", "ram", "screen_size", "cpu_speed", "hard_disk", "cd_rom", "cache", "colour"),
    *("availability", "warranty", "software", "guarantee", "price"),
)
HEART_FEATURES = (
    *("age", "sex", "cp", "trestbps", "chol", "fbs", "restecg"),
    *("thalach", "exang", "oldpeak", "slope", "ca", "thal"),
)
COMMON_FIELDS = (*range(1, 11), *range(16, 25))


def load_school() -> Dataset:
    """Exam scores of 15,362 pupils in 139 London schools.

    Inner London Education Authority; Goldstein 1991.
    """
    cells = loadmat(fetch("school.mat"))
    X = _stack("school", {t: x[:, :-1] for t, x in enumerate(cells["X"].flat, 1)}, SCHOOL_FEATURES)
    return Dataset(X, pd.Series(np.vstack(cells["Y"][0]).ravel(), name="score", dtype=float), "school", "regression")


def load_landmine(all_fields: bool = False) -> Dataset:
    """Mine or clutter, from 9 radar features, in 19 fields.

    These are fields 1-10 and 16-24 of the 29 that `all_fields` gives. Xue, Liao, Carin & Krishnapuram 2007.
    """
    cells = loadmat(fetch("LandmineData.mat"))
    fields = range(1, 30) if all_fields else COMMON_FIELDS
    X = _stack("field", {t: cells["feature"][0, t - 1] for t in fields}, (f"radar_{j}" for j in range(1, 10)))
    y = np.vstack([cells["label"][0, t - 1] for t in fields]).ravel()
    return Dataset(X, pd.Series(y, name="mine", dtype=int), "field", "classification")


def load_parkinsons() -> Dataset:
    """Motor symptom scores of 42 people with Parkinson's disease, from 5,875 voice recordings.

    The scores are interpolated in time, so random splits flatter every method.
    Tsanas, Little, McSharry & Ramig 2009; CC BY 4.0.
    """
    table = pd.read_csv(fetch("parkinsons_updrs.data"))
    return Dataset(table.drop(columns=["motor_UPDRS", "total_UPDRS"]), table["motor_UPDRS"], "subject#", "regression")


def load_computer() -> Dataset:
    """190 people's ratings, from 0 to 10, of 20 computers with 13 features.

    Lenk, DeSarbo, Green & Young 1996.
    """
    survey = loadmat(fetch("conjointAnalysisComputerBuyers.mat"))
    ratings, design = survey["likeBuy"], survey["designMarix"][:, 1:]
    X = _stack("person", dict.fromkeys(range(1, len(ratings) + 1), design), COMPUTER_FEATURES)
    return Dataset(X, pd.Series(ratings.ravel(), name="rating", dtype=float), "person", "regression")


def load_spam(raw_counts: bool = False) -> Dataset:
    """Spam or not, for 400 emails in each of 15 inboxes, from sparse word counts.

    X and y are dicts by inbox. Words that never occur are left out. Unless `raw_counts`, a row is
    log(1 + count), scaled to unit length. ECML/PKDD 2006 Discovery Challenge, task B.
    """
    cells = loadmat(fetch("emails.mat"))
    counts = [sparse.csr_array(x) for x in cells["X"].flat]
    words = np.unique(np.concatenate([x.indices for x in counts]))
    X = {t: x[:, words] if raw_counts else normalize(x[:, words].log1p()) for t, x in enumerate(counts, 1)}
    y = {t: labels.ravel().astype(int) for t, labels in enumerate(cells["Y"].flat, 1)}
    return Dataset(X, y, None, "classification")


def load_emotions() -> Dataset:
    """Six moods of 593 songs, as a wide Y, from 72 audio features.

    Trohidis, Tsoumakas, Kalliris & Vlahavas 2008.
    """
    table = pd.DataFrame(arff.loadarff(fetch("emotions.arff"))[0])
    return Dataset(table.iloc[:, :72], table.iloc[:, 72:].astype(int), None, "classification")


def load_heart() -> Dataset:
    """Heart disease in 920 patients of 4 hospitals, with many empty cells.

    The codes cp, restecg, slope and thal are categories. Janosi, Steinbrunn, Pfisterer & Detrano; CC BY 4.0.
    """
    tables = {
        hospital: pd.read_csv(fetch(f"processed.{hospital}.data"), header=None, na_values="?").to_numpy()
        for hospital in ("cleveland", "hungarian", "switzerland", "va")
    }
    X = _stack("hospital", tables, (*HEART_FEATURES, "num"))
    y = (X.pop("num") > 0).astype(int).rename("disease")
    X["chol"] = X["chol"].replace(0, np.nan)
    for code in ("cp", "restecg", "slope", "thal"):
        X[code] = X[code].map("{:.0f}".format, na_action="ignore").astype("category")
    return Dataset(X, y, "hospital", "classification")


def _stack(task: str, blocks: dict[int, Array] | dict[str, Array], features: Iterable[str]) -> pd.DataFrame:
    """A long table from each task's block of rows."""
    X = pd.DataFrame(np.vstack(list(blocks.values()), dtype=float), columns=list(features))
    X.insert(0, task, np.repeat(list(blocks), [len(block) for block in blocks.values()]))
    return X
