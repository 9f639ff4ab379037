import hashlib
import os
from pathlib import Path

import numpy as np
import pooch
import pytest
import requests
from scipy import sparse

from mtltoolbox import datasets
from mtltoolbox.datasets import download

FOLDER = Path(os.environ.get("MTLTOOLBOX_DATA", ""))
real_data = pytest.mark.skipif(
    not all((FOLDER / name).is_file() for name in download.FILES),
    reason="MTLTOOLBOX_DATA does not name a folder with the public data files",
)


@real_data
def test_the_hashes_are_those_of_the_public_files():
    for name, (_, sha256) in download.FILES.items():
        assert hashlib.sha256((FOLDER / name).read_bytes()).hexdigest() == sha256


@real_data
@pytest.mark.parametrize(
    ("name", "n_rows", "n_features", "n_tasks"),
    [
        ("school", 15362, 27, 139),
        ("landmine", 9674, 9, 19),
        ("parkinsons", 5875, 19, 42),
        ("computer", 3800, 13, 190),
        ("heart", 920, 13, 4),
    ],
)
def test_long_tables_have_their_published_sizes(name, n_rows, n_features, n_tasks):
    data = datasets.BUILTIN[name]()
    assert data.X.shape == (n_rows, n_features + 1)
    assert data.y.shape == (n_rows,)
    assert data.X[data.task].nunique() == n_tasks
    assert data.X.nunique().min() > 1
    assert (data.y.nunique() == 2) == (data.kind == "classification")


@real_data
def test_school_names_fit_its_columns():
    X = datasets.load_school().X
    for first, last in [("year_1985", "year_1987"), ("female", "male"), ("mixed_school", "girls_school")]:
        assert (X.loc[:, first:last].sum(axis=1) == 1).all()
    assert X.query("girls_school == 1")["female"].mean() > 0.99


@real_data
def test_people_like_a_high_price_least():
    data = datasets.load_computer()
    assert data.X.drop(columns="person").corrwith(data.y).idxmin() == "price"


@real_data
def test_all_landmine_fields():
    assert datasets.load_landmine(all_fields=True).X["field"].nunique() == 29


@real_data
def test_spam_is_sparse_with_unit_rows_of_log_counts():
    scaled, raw = datasets.load_spam(), datasets.load_spam(raw_counts=True)
    assert list(scaled.X) == list(scaled.y) == list(range(1, 16))
    assert (sparse.vstack(list(scaled.X.values())).sum(axis=0) > 0).all()
    logs = np.log1p(raw.X[3][:5].toarray())
    np.testing.assert_allclose(scaled.X[3][:5].toarray(), logs / np.linalg.norm(logs, axis=1, keepdims=True))


@real_data
def test_emotions_is_wide():
    data = datasets.load_emotions()
    assert (data.X.shape, data.y.shape, data.task) == ((593, 72), (593, 6), None)
    assert data.y.sum(axis=1).mean() == pytest.approx(1.869, abs=1e-3)


@real_data
def test_heart_marks_what_was_not_measured():
    data = datasets.load_heart()
    assert data.X.query("hospital == 'switzerland'")["chol"].isna().all()
    assert list(data.X["thal"].cat.categories) == ["3", "6", "7"]
    assert data.y.sum() == 509


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Stands in for the network, which answers with the given bytes or raises the given error."""
    monkeypatch.setenv("MTLTOOLBOX_DATA", str(tmp_path))
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setitem(download.FILES, "a.mat", ("folder/", hashlib.sha256(b"right").hexdigest()))

    def install(answer):
        def get(url, **_):
            if isinstance(answer, Exception):
                raise answer
            response = requests.Response()
            response.status_code, response.iter_content = 200, lambda chunk_size: [answer]
            return response

        monkeypatch.setattr(requests, "get", get)

    return install


def test_a_local_file_comes_first(serve, tmp_path):
    serve(requests.ConnectionError())
    (tmp_path / "a.mat").touch()
    assert download.fetch("a.mat") == tmp_path / "a.mat"


def test_a_download_is_kept(serve):
    serve(b"right")
    download.fetch("a.mat")
    serve(requests.ConnectionError())
    assert download.fetch("a.mat").read_bytes() == b"right"


@pytest.mark.parametrize("answer", [b"tampered", requests.ConnectionError("offline")])
def test_a_failed_download_says_what_to_do(serve, tmp_path, answer):
    serve(answer)
    with pytest.raises(OSError, match=r"Save https://.*/folder/a\.mat .* MTLTOOLBOX_DATA"):
        download.fetch("a.mat")
    assert not (tmp_path / "cache" / "a.mat").exists()
