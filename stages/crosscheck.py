"""Train GAT on one citation graph with the dgl backend, whatever the store holds."""

import sys
from pathlib import Path

from gat.config.execution import Execution
from gat.exits import plain_exits
from gat.runs.job import make_job
from gat.runs.plan import crosscheck_rows_path
from stages import REPORTS, params, prepared, train_and_publish

with plain_exits():
    name, config = sys.argv[1], params()
    job = make_job(
        config,
        prepared(name),
        "gat",
        {},
        range(config.crosscheck_seeds),
        Execution.from_environment(),
        backend="dgl",
    )
    train_and_publish(
        [("", job)], Path("results/crosscheck") / f"{name}.json", crosscheck_rows_path(REPORTS, name), "check"
    )
