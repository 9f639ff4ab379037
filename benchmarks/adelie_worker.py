"""Runs in adelie's own environment, since it needs an older NumPy: one timed path, from a file to a file."""

import sys
import time

import adelie
import numpy as np
from scipy import sparse

folder, tol = sys.argv[1], float(sys.argv[2])
given = dict(np.load(f"{folder}/problem.npz"))
y, n_tasks, n_free = given["y"], int(given["n_tasks"]), int(given["n_free"])
X = np.asfortranarray(given["X"]) if "X" in given else sparse.load_npz(f"{folder}/X.npz")
options = {"intercept": False, "early_exit": False, "progress_bar": False, "max_iters": 10**7, "n_threads": 1}


def fit(alphas):
    if y.ndim == 2:
        design, glm, groups = X, adelie.glm.multigaussian(y), np.arange(X.shape[1])
    else:
        design, glm = adelie.matrix.sparse(X), (adelie.glm.binomial if n_free else adelie.glm.gaussian)(y)
        groups = np.arange(0, X.shape[1], n_tasks)
    penalty = np.ones(len(groups))
    penalty[:n_free] = 0
    path = alphas / n_tasks
    return adelie.grpnet(design, glm, groups=groups, penalty=penalty, lmda_path=path, tol=tol, irls_tol=tol, **options)


fit(given["alphas"][:2])
began = time.perf_counter()
state = fit(given["alphas"])
print(time.perf_counter() - began)
sparse.save_npz(f"{folder}/coefs.npz", state.betas[:, n_free * n_tasks :].tocsr(), compressed=False)
