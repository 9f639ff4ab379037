import os

import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """The problems are tiny, and parallel test workers would fight over the cores."""
    import scipy.linalg  # noqa: F401 (its BLAS has to be loaded to be limited)

    with threadpool_limits(1):
        yield


@pytest.fixture
def real_data():
    if not os.environ.get("MTLTOOLBOX_DATA"):
        pytest.skip("needs the real data sets: set MTLTOOLBOX_DATA to their folder")
