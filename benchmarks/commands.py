"""Whole commands, as a user waits for them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from benchmarks.epochs import Table
from gat.home import mirror


def whole_commands(seeds: int = 20) -> Iterator[Table]:
    train = f"--dataset cora --device cpu --seeds {seeds}"
    # The last field is MLflow's database. One worker has its own, or two would find their seeds logged.
    cases = [
        ("One worker", f"{train} --workers 1 --fresh", "on", "one"),
        ("Two workers, MLflow off", f"{train} --workers 2 --fresh", "off", "two"),
        ("Two workers", f"{train} --workers 2 --fresh", "on", "two"),
        ("All seeds stored", train, "on", "two"),
        ("Help", "--help", "on", "two"),
    ]
    with tempfile.TemporaryDirectory() as home:

        def run(arguments: str, tracking: str, database: str) -> float:
            variables = {
                "GAT_BENCH_HOME": home,
                "GAT_BENCH_MIRROR": mirror() or "",
                "GAT_BENCH_TRACKING": tracking,
            }
            variables["MLFLOW_TRACKING_URI"] = f"sqlite:///{home}/{database}.db"
            started = time.perf_counter()
            command = [sys.executable, "-m", "gat", *arguments.split()]
            subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
            return time.perf_counter() - started

        run("--dataset cora --device cpu --seeds 1", "off", "")  # prepares the data and compiles the kernels
        rows = [
            {"Case": name, "gat-bench …": f"`{arguments}`", "Seconds": f"{run(arguments, *mlflow):.1f}"}
            for name, arguments, *mlflow in cases
        ]
    yield "Whole commands", rows
