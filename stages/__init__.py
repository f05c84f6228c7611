"""The commands of dvc.yaml. They read ./params.yaml, and write relative to the working directory."""

import functools
import json
from pathlib import Path

from gat.config.execution import Execution
from gat.config.graphs import graph_loader
from gat.config.params import Params, read_params
from gat.data.graph import Graph
from gat.errors import GatBenchError
from gat.files import write_text
from gat.runs.plan import Plan, rows_of
from gat.runs.runner import Mode, run_jobs
from gat.store.rows import Row, write_rows

REPORTS = Path("reports")


def params() -> Params:
    return read_params(Path("params.yaml"))


@functools.cache
def prepared(dataset: str) -> Graph:
    path = Path("data/prepared") / f"{dataset}.npz"
    return Graph.open(path) if path.exists() else graph_loader(params())(dataset)


def train_and_publish(plan: Plan, result: Path, rows_path: Path, mode: Mode = "resume") -> list[Row]:
    """`result` is the output that DVC caches and git ignores, so that a fresh clone really trains."""
    outcomes = run_jobs([job for _, job in plan], Execution.from_environment(), mode)
    rows = rows_of(plan, outcomes)
    write_rows(rows_path, rows)
    # A diverged seed is a result. A crash is not, and must leave the stage to be run again.
    if any(outcome.unsaved for outcome in outcomes) or not all(row.record.settled for row in rows):
        raise GatBenchError(
            "Some seeds crashed or could not be stored. Run the stage again: it trains only those."
        )
    write_text(result, json.dumps([outcome.summary() for outcome in outcomes]) + "\n")
    return rows
