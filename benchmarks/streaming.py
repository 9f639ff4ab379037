"""Time and memory of `mtl fit` on a large Parquet file, beside those of reading it, and how they grow.

    python benchmarks/streaming.py [--rows 10000000] [--no-growth]

Each figure is one fresh process, start-up included. The files are made in a temporary folder, one at a time.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WRITE = """
import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
path, order, (rows, features, tasks) = sys.argv[1], sys.argv[2], map(int, sys.argv[3:])
random, writer = np.random.default_rng(0), None
W = random.normal(size=(features, 1)) + 0.1 * random.normal(size=(features, tasks))
for first in range(0, rows, 250_000):
    numbers = np.arange(first, min(first + 250_000, rows))
    task = numbers * tasks // rows if order == "sorted" else random.integers(0, tasks, len(numbers))
    X = random.normal(size=(features, len(task)))
    y = np.einsum("ji,ji->i", X, W[:, task]) + 5 * random.normal(size=len(task))
    table = pa.table({"task": task, **{f"x{j}": x for j, x in enumerate(X)}, "y": y})
    writer = writer or pq.ParquetWriter(path, table.schema)
    writer.write_table(table)
writer.close()
"""
READ_BATCHES = """
import sys, pyarrow.parquet as pq
for batch in pq.ParquetFile(sys.argv[1], pre_buffer=False).iter_batches():
    batch.to_pandas()
"""


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a Python process. This one stays small, since a child inherits its peak."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read())
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def run(folder: Path, order: str, *sizes: int) -> list[str]:
    data, model = folder / "rows.parquet", folder / "model.mtl"
    measure("-c", WRITE, data, order, *sizes)
    read, _ = measure("-c", READ_BATCHES, data)
    fit, fit_peak = measure("-m", "mtltoolbox", "fit", data, "--task", "task", "--target", "y", "-o", model)
    predict, predict_peak = measure("-m", "mtltoolbox", "predict", model, data, "-o", folder / "predicted.parquet")
    return [
        *(f"{size:,}" for size in sizes),
        order,
        f"{read:.1f} s",
        f"{fit:.1f} s, {fit_peak:,.0f} MB",
        f"{fit / read:.1f}",
        f"{predict:.1f} s, {predict_peak:,.0f} MB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--no-growth", action="store_true", help="only the largest file, sorted and shuffled")
    options = parser.parse_args()
    rows, fewer = options.rows, options.rows // 5
    cases = [("sorted", rows, 30, 1000), ("shuffled", rows, 30, 1000)]
    if not options.no_growth:
        cases += [
            ("shuffled", *sizes)
            for sizes in [(fewer, 30, 1000), (fewer, 30, 100), (fewer, 30, 4000), (fewer, 60, 1000)]
        ]
    print("| Rows | Features | Tasks | Order | Reading in batches | `mtl fit`, tuned | Fit / reading | `mtl predict` |")
    print("|--:|--:|--:|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), "shuffled", 600_000, 30, 10)  # fills the cache of compiled kernels
        for case in cases:
            print("|", " | ".join(run(Path(folder), *case)), "|", flush=True)


if __name__ == "__main__":
    main()
